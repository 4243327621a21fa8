package steps_test

import (
	"archive/zip"
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/rota/rota/e2e/rotatest"
)

func TestZippedWorkbooksAreLoadedAndAReportIsWritten(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	var archive bytes.Buffer
	members := zip.NewWriter(&archive)
	for name, row := range map[string][]any{
		"north.xlsx": {"00501", time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC), 1234.567, "=1+1"},
		"south.xlsx": {"10001", time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC), -5, nil},
	} {
		book := excelize.NewFile()
		require.NoError(t, book.SetCellStr("Sheet1", "B1", "Sales, in euros"))
		require.NoError(t, book.SetSheetRow("Sheet1", "B3", &[]string{"Zip", "Day", "Amount", "Note"}))
		require.NoError(t, book.SetSheetRow("Sheet1", "B4", &row))
		for cell, format := range map[string]int{"C4": 14, "D4": 3} { // The amount shows as 1,235.
			style, err := book.NewStyle(&excelize.Style{NumFmt: format})
			require.NoError(t, err)
			require.NoError(t, book.SetCellStyle("Sheet1", cell, cell, style))
		}
		member, err := members.Create(name)
		require.NoError(t, err)
		require.NoError(t, book.Write(member))
	}
	require.NoError(t, members.Close())
	u.Write("sales.zip", archive.String())

	output := u.Fails("run", u.Write("dag.yaml", `
steps:
  load: {uses: copy, with: {from: {file: sales.zip}, to: {db: "sqlite:dwh.db", table: sales}}}
  json: {needs: load, uses: copy, with: {from: {db: "sqlite:dwh.db", table: sales}, to: {file: sales.json}}}
  report: {needs: load, uses: copy, with: {from: {db: "sqlite:dwh.db", table: sales}, to: {file: report.xlsx, sheet: Sales}}}
  bounded: {uses: copy, with: {from: {file: sales.zip, max_unpacked: 20KiB}, to: {file: bounded.csv}}}`))
	require.Contains(t, output, "unpacks to more than 20 KiB: if that is right, raise from.max_unpacked")
	require.NoFileExists(t, u.Path("bounded.csv"))
	require.JSONEq(t, `[{"zip": "00501", "day": "2027-01-31", "amount": 1234.567, "note": "=1+1"}, {"zip": "10001", "day": "2027-02-01", "amount": -5, "note": null}]`, u.Read("sales.json"))

	report, err := excelize.OpenFile(u.Path("report.xlsx"))
	require.NoError(t, err)
	stored, err := report.GetRows("Sales", excelize.Options{RawCellValue: true})
	require.NoError(t, err)
	require.Equal(t, [][]string{{"zip", "day", "amount", "note"}, {"00501", "46418", "1234.567", "=1+1"}, {"10001", "46419", "-5"}}, stored)
	formula, err := report.GetCellFormula("Sales", "D2")
	require.NoError(t, err)
	require.Empty(t, formula)
}

func TestOrdinaryFilesNeedNoOption(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("in.csv", ",city,city,2026,2027\n0,a,b,\"650,706\",\"2,192,098\"\n")
	u.Write("doubtful.csv", "city,n\na,1\nb,NA\n")
	output := u.Fails("run", u.Write("dag.yaml", `
steps:
  pack: {uses: copy, with: {from: {file: in.csv}, to: {file: rows.json.zst}}}
  unpack: {needs: pack, uses: copy, with: {from: {file: rows.json.zst}, to: {file: out.csv}}}
  doubtful: {uses: copy, with: {from: {file: doubtful.csv}, to: {file: doubtful.json}}}`))
	require.Equal(t, []string{"column_1,city,city_2,2026,2027", "0,a,b,650706,2192098"}, u.Lines("out.csv"))
	require.Contains(t, output, `line 3: "NA" is not a plain number like the rest of column "n": set from.null_text`)
}

func TestParquetGoesToAndFromDuckDB(t *testing.T) {
	t.Parallel()
	program, u := rotatest.Program(t, "duckdb"), rotatest.NewUser(t)
	duckdb := func(script string) string {
		output, err := u.Command(t.Context(), program, "-list", "-noheader", "-c", script).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	duckdb(`COPY (SELECT [1, NULL] AS list, {a: DATE '2027-01-31', b: [{c: 1.50}]} AS record, MAP {1: 'x'} AS map, INTERVAL '14 months 2 days 3.5 seconds' AS span,
			'00000000-0000-0000-0000-0000000000ff'::UUID AS id, 18446744073709551615::UBIGINT AS big, -12345678901234567890.123::DECIMAL(30,3) AS wide,
			TIME '24:00' AS clock, 'infinity'::TIMESTAMP AS never, '2027-01-31 09:00:00.123456789'::TIMESTAMP_NS AS fine) TO 'types.parquet';
		COPY (SELECT i, CASE WHEN i % 3 > 0 THEN 'c' || i % 50 END AS name, (i * -0.01)::DECIMAL(25,2) AS amount, DATE '1969-01-01' + i::INT AS day, i / 7 AS f, i % 2 = 0 AS even
			FROM range(50000) AS rows (i)) TO 'many.parquet' (ROW_GROUP_SIZE 20000, PARQUET_VERSION v2, COMPRESSION zstd)`)
	u.Rota("run", u.Write("dag.yaml", `
steps:
  types: {uses: copy, with: {from: {file: types.parquet}, to: {file: types.jsonl}}}
  many: {uses: copy, with: {from: {file: many.parquet}, to: {file: again.parquet}}}`))
	require.Equal(t, []string{`{"list":[1,null],"record":{"a":"2027-01-31","b":[{"c":1.50}]},"map":{"1":"x"},"span":"P14M2DT3.5S",` +
		`"id":"00000000-0000-0000-0000-0000000000ff","big":18446744073709551615,"wide":-12345678901234567890.123,` +
		`"clock":"24:00:00","never":"infinity","fine":"2027-01-31 09:00:00.123456789"}`}, u.Lines("types.jsonl"))
	require.Equal(t, "50000|50000\n", duckdb(`SELECT count(*), (SELECT count(*) FROM 'again.parquet') FROM (FROM 'many.parquet' INTERSECT FROM 'again.parquet')`))
}
