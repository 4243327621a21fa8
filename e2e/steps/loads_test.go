package steps_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

func TestADayIsReloadedWithItsNewColumnAndWithoutItsBadRows(t *testing.T) {
	onEach(t, func(t *testing.T, u *rotatest.User, db database) {
		db.do("CREATE TABLE t (id int PRIMARY KEY, day date)", "INSERT INTO t VALUES (1, '2027-01-01'), (2, '2027-01-02')")
		u.Write("day.csv", "id,day,Note\n3,2027-01-02,a\nx,2027-01-02,b\n1,2027-01-02,c\n4\n5,2027-01-02,d\n")
		const reload = `from: {file: day.csv}, to: {db: DB, table: t}, mode: replace, where: "day = :day", args: {day: "2027-01-02"}`
		const lenient = reload + ", new_columns: add, rejects: {file: bad.csv, max: 3}"
		require.Contains(t, u.Fails(db.run(u, "steps: {a: {uses: copy, with: {"+reload+"}}}")...), "new_columns is fail")
		u.Rota(db.run(u, `
steps:
  load: {uses: copy, with: {`+lenient+`}}
  again: {needs: load, uses: copy, with: {`+lenient+`}}
  count: {needs: again, run: 'echo "$N" > count', env: {N: "${{ steps.again.outputs.rows }} ${{ steps.again.outputs.rejected }}"}}`)...)
		require.Equal(t, "2 3\n", u.Read("count"))
		require.Equal(t, "9", db.value("SELECT sum(id) FROM t"))
		require.Equal(t, "d", db.value("SELECT note FROM t WHERE id = 5"))
		require.Regexp(t, `^file,line,cause,row\nday.csv,3,.*not a number.*\nday.csv,4,.*column ""id"".*\nday.csv,5,.*,4\n$`, u.Read("bad.csv"))
	})
}

func TestWhereTakesNoExpressionAndNoRowFromOutside(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	db := newDatabase(t, u, "sqlite")
	u.Write("in.csv", "day\n2027-01-01\n2027-01-02\n")
	const dag = `steps: {a: {uses: copy, with: {from: {file: in.csv}, to: {db: DB, table: t}, mode: replace, where: "%s"}}}`
	require.Contains(t, u.Fails(db.run(u, fmt.Sprintf(dag, "day = '${{ run.date }}'"))...), "is not allowed in SQL")
	require.Contains(t, u.Fails(db.run(u, fmt.Sprintf(dag, "day = '2027-01-01'"))...), "where leaves out 1 of the source's 2 rows")
}

func TestATableReachesItsTwinAndANewTable(t *testing.T) {
	onEach(t, func(t *testing.T, u *rotatest.User, db database) {
		own := map[string][3]string{
			"postgres": {"serial PRIMARY KEY", "interval[]", "'{1 day}'"}, "mysql": {"int AUTO_INCREMENT KEY", "POINT", "point(1, 2)"}, "sqlite": {"INTEGER PRIMARY KEY", "DATE", "86400"},
		}[db.kind]
		for _, name := range []string{"t", "twin"} {
			db.do("CREATE TABLE " + name + " (id " + own[0] + ", v " + own[1] + ", n int, twice int GENERATED ALWAYS AS (n * 2) STORED)")
		}
		db.do("INSERT INTO t (id, v, n) VALUES (7, " + own[2] + ", 1)")
		u.Rota(db.run(u, `
steps:
  twin: {uses: copy, with: {from: {db: DB, table: t}, to: {db: DB, table: twin}, mode: replace}}
  new: {uses: copy, with: {from: {db: DB, table: t}, to: {db: DB, table: fresh}, mode: upsert}}`)...)
		db.do("INSERT INTO twin (n) VALUES (2)")
		require.Equal(t, "8", db.value("SELECT max(id) FROM twin"))
		require.Equal(t, "1", db.value("SELECT count(*) FROM t JOIN twin USING (id, v, twice) JOIN fresh USING (id, v, twice)"))
	})
}

func TestMySQLsOwnValuesGetAcrossOrSayHow(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	mysql, postgres := newDatabase(t, u, "mysql"), newDatabase(t, u, "postgres")
	mysql.do("CREATE TABLE t (d DATE)", "INSERT IGNORE INTO t VALUES ('0000-00-00')", "CREATE TABLE bits (b BIT(1))")
	u.Write("in.jsonl", `{"b":false}`)
	output := u.Fails(mysql.run(u, strings.ReplaceAll(`
steps:
  bits: {uses: copy, with: {from: {file: in.jsonl}, to: {db: DB, table: bits}}}
  plain: {uses: copy, with: {from: {db: DB, table: t}, to: {db: "OTHER", table: a}}}
  told: {uses: copy, with: {from: {db: DB, table: t, null_text: "0000-00-00"}, to: {db: "OTHER", table: b}}}`, "OTHER", postgres.url))...)
	require.Regexp(t, `row 1: column "d": .*set from.null_text: "0000-00-00"`, output)
	require.Equal(t, "1", postgres.value("SELECT count(*) FROM b WHERE d IS NULL"))
	require.Equal(t, "0", mysql.value("SELECT b + 0 FROM bits"))
}

func TestMySQLLoadsInBulkOnlyIfTheServerAllowsIt(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	db := open(t, "mysql", rotatest.StartMariaDB(t).Address)
	db.do("CREATE TABLE t (data blob, bits bit(8), name text)")
	u.Write("in.csv", "data,bits,name\n"+strings.Repeat(`\x00ff5c,49,\N`+"\n", 2000))
	const inserts = "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'Com_insert'"
	for _, allowed := range []bool{true, false} {
		db.do(fmt.Sprint("SET GLOBAL local_infile = ", allowed))
		u.Rota(db.run(u, "steps: {a: {uses: copy, with: {from: {file: in.csv}, to: {db: DB, table: t}, mode: replace}}}")...)
		require.Equal(t, "2000", db.value(`SELECT count(*) FROM t WHERE data = X'00ff5c' AND bits = 49 AND name = '\\N'`))
		require.Equal(t, allowed, db.value(inserts) == "0")
	}
}
