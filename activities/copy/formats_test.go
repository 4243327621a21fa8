package copystep

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/rota/rota/activities/internal/steptest"
)

// zipOf takes names and contents in turn.
func zipOf(t *testing.T, members ...string) with {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for i := 0; i < len(members); i += 2 {
		member, err := w.Create(members[i])
		require.NoError(t, err)
		_, _ = io.WriteString(member, members[i+1])
	}
	require.NoError(t, w.Close())
	return fileOf(t, "in.zip", file.String())
}

func and(file with, key string, value any) with {
	return with{"file": file["file"], key: value}
}

func TestEveryFormatAndPackingGivesTheRowsBack(t *testing.T) {
	rows := strings.Replace(awkward, "19.90", "19.95", 1) // A sheet has no trailing zeros.
	for _, name := range []string{"a.json", "a.json.zst", "a.csv.zst", "a.csv.zip", "a.parquet.zip", "a.xlsx", "a.xlsx.zip", "a.XLSX.GZ"} {
		between := newFile(t, name)
		must(t, csvOf(t, rows), between)
		assert.Equal(t, rows, export(t, between, "out.csv"), name)
	}
}

func TestTheMembersOfAnArchive(t *testing.T) {
	workbook := func(rows string) string { return export(t, csvOf(t, rows), "a.xlsx") }
	several := zipOf(t, "b/2.xlsx", workbook("n,id\ny,2\n"), "b/1.xlsx", workbook("id,n\nx,1\n"), "README.txt", "hello", "__MACOSX/b/._1.xlsx", "junk", "b/~$1.xlsx", "lock")
	assert.Equal(t, "id,n\nx,1\n2,y\n", export(t, several, "out.csv"))

	mixed := zipOf(t, "data/a.csv", "n\n1\nx,y\n", "manifest.json", `{"n": 2}`, "rows.dat", "n\n3\n")
	fault := func(from with) error { return try(t.Context(), from, newFile(t, "out.csv")).Err }
	assert.ErrorContains(t, fault(mixed), "both data/a.csv and manifest.json: set from.member")
	assert.Equal(t, "n\n2\n", export(t, and(mixed, "member", "*.json"), "out.csv"))
	assert.ErrorContains(t, fault(and(mixed, "member", "*.xlsx")), "matches nothing in the archive, which has data/a.csv, manifest.json, rows.dat")
	assert.ErrorContains(t, fault(zipOf(t, "a.csv", "a,b\n1,2\n3\n")), "in.zip/a.csv: line 3 has 1 fields")

	unnamed := zipOf(t, "rows.dat", "n\n3\n")
	assert.ErrorContains(t, fault(unnamed), "set from.format for rows.dat")
	assert.Equal(t, "n\n3\n", export(t, and(unnamed, "format", "csv"), "out.csv"))
}

func TestAPackedFileThatIsCutShortFails(t *testing.T) {
	for _, name := range []string{"a.csv.gz", "a.csv.zst", "a.csv.zip", "a.json.gz", "a.xlsx"} {
		whole := export(t, csvOf(t, manyRows(9000)), name)
		for _, length := range []int{0, len(whole) / 2, len(whole) - 1} {
			assert.Error(t, try(t.Context(), fileOf(t, name, whole[:length]), newFile(t, "out.jsonl")).Err, "%s of %d bytes", name, length)
		}
	}
	for _, name := range []string{"a.jsonl.gz", "a.jsonl.zst"} {
		assert.Error(t, try(t.Context(), fileOf(t, name, ""), newFile(t, "out.jsonl")).Err, name)
	}
}

func TestTheLimitOnUnpacking(t *testing.T) {
	rows := csvOf(t, manyRows(9000))
	for _, name := range []string{"a.csv.gz", "a.csv.zst", "a.csv.zip", "a.parquet.gz", "a.xlsx", "a.xlsx.zip"} {
		packed := fileOf(t, name, export(t, rows, name))
		assert.ErrorContains(t, try(t.Context(), and(packed, "max_unpacked", "10KiB"), newFile(t, "out.csv")).Err, "unpacks to more than 10 KiB", name)
		assert.EqualValues(t, 9000, must(t, and(packed, "max_unpacked", "10MB"), newFile(t, "out.csv")).Rows, name)
	}
}

func TestAFileThatSwellsIsRefusedLongBeforeItsRowsReachTheLimit(t *testing.T) {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	_, _ = io.WriteString(w, strings.Repeat(strings.Repeat("x", 1023)+"\n", 8<<10))
	require.NoError(t, w.Close())
	result := try(t.Context(), fileOf(t, "a.csv.gz", strings.Repeat(member.String(), 130)), newFile(t, "out.csv"))
	assert.ErrorContains(t, result.Err, "unpacks to more than 1.0 GiB: if that is right, raise from.max_unpacked")
	assert.Less(t, len(result.Progress), 10, "of the 200 reports that a million rows make")
}

func TestANumberWithOneReadingNeedsNoOption(t *testing.T) {
	for text, want := range map[string]string{
		"n\n\"650,706\"\n\"2,192,098\"\n7\n":                                    "n\n650706\n2192098\n7\n",
		"a,b\n\"1,234\",\"1,234.50\"\n":                                         "a,b\n1234,1234.50\n",
		"a;b\n1.234;1.234,50\n":                                                 "a,b\n1234,1234.50\n",
		"a;phone\n12,5;612 345 678\n":                                           "a,phone\n12.5,612 345 678\n",
		"a;b\n1\u00a0234;51.5074\n":                                             "a,b\n1234,51.5074\n",
		"a,b\n" + strings.Repeat("x,\"1,000\"\n", 12_000) + "x,\"1,000,000\"\n": "a,b\n" + strings.Repeat("x,1000\n", 12_000) + "x,1000000\n",
	} {
		from := csvOf(t, text)
		assert.Equal(t, want, export(t, fileOf(t, "a.parquet", export(t, from, "a.parquet")), "out.csv"))
	}
	for _, text := range []string{"a,b\n\"1,234\",19.90\n", "a,b\nx,\"1,5\"\n", "a;b\n12,5;1.234\n", "a;b\nx;1,5\ny;1.5\n"} {
		assert.ErrorContains(t, try(t.Context(), csvOf(t, text), newFile(t, "out.jsonl")).Err, "set from.decimal", text)
	}
	const population = "city,n\nx,\"650,706\"\ny,\"2,192,098\"\n"
	assert.Equal(t, population, export(t, csvOf(t, population), "out.csv"), "text is not changed")
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		must(t, csvOf(t, population), in(db, "t"))
		must(t, csvOf(t, population), in(db, "t"))
		assert.Equal(t, []string{"5685608"}, db.Rows("SELECT sum(n) FROM t"))
	})
}

func TestAColumnThatStaysTextIsWarnedOf(t *testing.T) {
	result := try(t.Context(), csvOf(t, "price,day,n,zip,name\n$5,31/01/2027,1,007,a\n$6,01/02/2027,about 2,123,b\n$7,02/02/2027,3,456,c\n"), newFile(t, "out.jsonl"))
	require.NoError(t, result.Err)
	assert.Equal(t, 3, strings.Count(result.Log, "WARN"), result.Log)
	assert.Contains(t, result.Log, "set from.date_format")
	assert.Contains(t, result.Log, `line 3: \"about 2\" is not a number`)
}

func TestTheTypesOfASheet(t *testing.T) {
	sheet := func(objects string) with {
		return fileOf(t, "a.xlsx", export(t, fileOf(t, "a.json", objects), "a.xlsx"))
	}
	assert.Equal(t, `{"zip":"10001","n":1}`+"\n"+`{"zip":"94103","n":2}`+"\n", export(t, sheet(`[{"zip":"10001","n":1},{"zip":"94103","n":"2"}]`), "out.jsonl"))
	assert.ErrorContains(t, try(t.Context(), sheet(`[{"a":1,"n":1},{"a":1,"n":"n/a"}]`), newFile(t, "out.jsonl")).Err, `row 3: "n/a" is not a plain number`)

	book, computed := excelize.NewFile(), newFile(t, "a.xlsx")
	defer book.Close()
	for cell, stored := range map[string]string{"A1": "id", "B1": "total", "C1": "third", "A2": "1", "B2": "59.699999999999996", "C2": "0.33333333333333331"} {
		require.NoError(t, book.SetCellDefault("Sheet1", cell, stored))
	}
	require.NoError(t, book.SaveAs(computed["file"].(string)))
	assert.Equal(t, "id,total,third\n1,59.699999999999996,0.3333333333333333\n", export(t, computed, "out.csv"))
	db := steptest.NewDB(t, "sqlite")
	db.Do("CREATE TABLE t (id int, total decimal(9,2), third real)", "CREATE TABLE u (id int, total real, third decimal(9,2))")
	must(t, computed, in(db, "t"))
	assert.Equal(t, []string{"1"}, db.Rows("SELECT id FROM t WHERE total = 59.7"))
	assert.ErrorContains(t, try(t.Context(), computed, in(db, "u")).Err, "would be rounded")
}

func TestJSONHasTheSameTypesInParquetAloneAndInAnArchive(t *testing.T) {
	const objects = `{"n":1,"d":1.5,"mixed":1}` + "\n" + `{"n":2,"d":2,"mixed":"x","late":true,"none":null}`
	for _, from := range []with{fileOf(t, "a.jsonl", objects), zipOf(t, "a.jsonl", objects)} {
		assert.Equal(t, `{"n":1,"d":1.5,"mixed":"1","late":null,"none":null}`+"\n"+`{"n":2,"d":2.0,"mixed":"x","late":true,"none":null}`+"\n",
			export(t, fileOf(t, "a.parquet", export(t, from, "a.parquet")), "out.jsonl"))
	}
}

func TestSparksTimestampsCopyToParquet(t *testing.T) {
	path, err := filepath.Abs("testdata/int96.parquet")
	require.NoError(t, err)
	want := export(t, with{"file": path}, "out.csv")
	assert.Contains(t, want, "9999-12-31")
	assert.Equal(t, want, export(t, fileOf(t, "a.parquet", export(t, with{"file": path}, "a.parquet")), "out.csv"))
}

func TestValidateTheKeysOfFormats(t *testing.T) {
	for input, want := range map[string]string{
		`{"from": {"file": "a.csv", "sheet": "x"}}`:           "with.from.sheet: is only for a workbook",
		`{"from": {"file": "a.xlsx", "delimiter": ";"}}`:      "with.from.delimiter: is only for a CSV file",
		`{"from": {"file": "a.csv", "member": "x"}}`:          "with.from.member: is only for a .zip file",
		`{"from": {"file": "a.zip", "max_unpacked": "lots"}}`: "with.from.max_unpacked: must be a size",
		`{"to": {"file": "a.zip"}}`:                           "with.to.file: must end in",
		`{"to": {"file": "a.xlsx", "sheet": "a/b"}}`:          "with.to.sheet:",
	} {
		assert.Contains(t, steptest.Faults(Handler, input), want)
	}
	assert.Empty(t, steptest.Faults(Handler, `{"from": {"file": "a.zip", "sheet": 2, "header_line": 3}, "to": {"file": "a.xlsx", "sheet": "${{ run.date }} of the long report on sales"}}`, "to.sheet"))
}
