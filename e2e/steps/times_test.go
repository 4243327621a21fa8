package steps_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

func TestARunsIntervalSelectsTheRowsThatCopyStoredForIt(t *testing.T) {
	onEach(t, func(t *testing.T, u *rotatest.User, db database) {
		u.Write("in.csv", "id,at\n1,2024-05-31 21:59:59\n2,2024-05-31 22:00:00\n3,2024-06-01T23:59:59+02:00\n4,2024-06-01 22:00:00\n")
		u.Rota(append(db.run(u, `
schedule: {cron: "0 0 * * *", timezone: Europe/Paris}
steps:
  load:
    for_each: [text, timestamp, timestamptz]
    uses: copy
    with: {from: {file: in.csv}, to: {db: DB, table: "as_${{ item }}"}, types: {at: "${{ item }}"}}
  check:
    needs: load
    uses: sql
    with:
      db: DB
      args: {a: "${{ run.interval_start }}", b: "${{ run.interval_end }}"}
      query: |
        SELECT count(*) AS n, sum(id) AS ids FROM as_text WHERE at >= :a AND at < :b UNION ALL
        SELECT count(*), sum(id) FROM as_timestamp WHERE at >= :a AND at < :b UNION ALL
        SELECT count(*), sum(id) FROM as_timestamptz WHERE at >= :a AND at < :b
      expect: {n: 2, ids: 5}`), "--date", "2024-06-02")...)
	})
}

const watermark = `
steps:
  mark: {uses: sql, with: {db: DB, query: SELECT max(upd) FROM dst}}
  load:
    needs: mark
    uses: copy
    with: {from: {db: DB, query: "SELECT * FROM src WHERE upd > :w", args: {w: "${{ steps.mark.outputs.value }}"}}, to: {db: DB, table: dst}}`

func TestAWatermarkFromSQLGivesCopyExactlyTheNewRows(t *testing.T) {
	onEach(t, func(t *testing.T, u *rotatest.User, db database) {
		zoned := map[string]string{"postgres": "timestamptz", "mysql": "TIMESTAMP NULL", "sqlite": "TIMESTAMP"}[db.kind]
		db.do("CREATE TABLE src (id int, upd "+zoned+")", "INSERT INTO src VALUES (1, '2024-06-01 10:00')")
		u.Rota(db.run(u, `steps: {first: {uses: copy, with: {from: {db: DB, table: src}, to: {db: DB, table: dst}}}}`)...)
		db.do("INSERT INTO src VALUES (2, '2024-06-01 11:00'), (4, '2024-06-01 17:00')")
		u.Rota(db.run(u, watermark)...)
		require.Equal(t, "7", db.value("SELECT sum(dst.id) FROM dst JOIN src USING (id, upd)"))
	})
}

func TestAnAmbiguousComparisonFailsUntilTheStepNamesTheZone(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	db := newDatabase(t, u, "mysql")
	db.do("CREATE TABLE t (at DATETIME)", "INSERT INTO t VALUES ('2024-06-01 18:00')")
	const query = `steps: {find: {uses: sql, with: {db: DB, query: "SELECT count(*) FROM t WHERE at = ?", args: ["2024-06-01T10:00:00Z"], expect: 1`
	require.Contains(t, u.Fails(db.run(u, query+"}}}")...), "set assume_timezone to its zone")
	u.Rota(db.run(u, query+", assume_timezone: Asia/Shanghai}}}")...)
}

// In New York, 01:30 came twice on 3 November 2024: at 05:30 and at 06:30 in UTC.
func TestMySQLKeepsInstantsApartWhenItsClocksGoBack(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	db := open(t, "mysql", rotatest.StartMariaDB(t, "TZ=EST5EDT,M3.2.0,M11.1.0").Address)
	db.SetMaxOpenConns(1)
	db.do("SET time_zone = '+00:00', sql_mode = ''", "CREATE TABLE t (id int, at TIMESTAMP(1) NULL, KEY (at))",
		"INSERT INTO t VALUES (1, '2024-11-03 04:30'), (2, '2024-11-03 05:30'), (3, '2024-11-03 06:30:00.5'), (4, '2024-11-03 07:30'), (5, NULL), (6, 0)")
	output := u.Fails(db.run(u, `
steps:
  table: {uses: copy, with: {from: {db: DB, table: t}, to: {db: DB, table: twin}}}
  twin: {needs: table, uses: copy, with: {from: {db: DB, table: twin}, to: {file: table.csv}}}
  query:
    uses: copy
    with: {from: {db: DB, query: "SELECT at, HOUR(at) AS hour FROM t WHERE at >= ? ORDER BY id DESC", args: ["2024-11-03T06:00:00Z"]}, to: {file: query.csv}}
  clear: {uses: sql, with: {db: DB, query: "SELECT at FROM t WHERE id IN (1, 4) ORDER BY id"}}
  show: {needs: clear, env: {ROWS: "${{ steps.clear.outputs.rows }}"}, run: 'echo "$ROWS" > rows.json'}
  repeated: {uses: sql, with: {db: DB, query: SELECT at FROM t WHERE id = 3}}`)...)
	require.Equal(t, []string{"id,at", "1,2024-11-03T04:30:00Z", "2,2024-11-03T05:30:00Z", "3,2024-11-03T06:30:00.5Z", "4,2024-11-03T07:30:00Z", "5,", "6,0000-00-00 00:00:00"}, u.Lines("table.csv"), output)
	require.Equal(t, []string{"at,hour", "2024-11-03T07:30:00Z,2", "2024-11-03T06:30:00.5Z,1"}, u.Lines("query.csv"), output)
	require.JSONEq(t, `[{"at": "2024-11-03T00:30:00-04:00"}, {"at": "2024-11-03T02:30:00-05:00"}]`, u.Read("rows.json"))
	require.Contains(t, output, "could be at -04:00 or at -05:00, since the clocks went back")
}
