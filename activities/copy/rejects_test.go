package copystep

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
)

type badRow struct {
	Line       int
	Cause, Row string
}

// rejecting returns the option, and a way to read its file.
func rejecting(t *testing.T, most int) (with, func() []badRow) {
	file := newFile(t, "bad.jsonl")
	return with{"rejects": with{"file": file["file"], "max": most}}, func() (rows []badRow) {
		for line := range strings.Lines(contentOf(t, file)) {
			var row badRow
			require.NoError(t, json.Unmarshal([]byte(line), &row))
			rows = append(rows, row)
		}
		return rows
	}
}

// ordersTable has a rule of each kind.
func ordersTable(db *steptest.DB) {
	db.Do("CREATE TABLE shops (id int PRIMARY KEY)", "INSERT INTO shops VALUES (1)",
		"CREATE TABLE t (id int PRIMARY KEY, shop int, n int NOT NULL CHECK (n >= 0), code varchar(9) UNIQUE, note text, FOREIGN KEY (shop) REFERENCES shops (id))")
	if db.Kind == "sqlite" {
		db.URL += "?_pragma=foreign_keys(1)"
	}
}

// orders has a row on each line up to the last, but for those given.
func orders(last int, others map[int]string) string {
	text := []byte("id,shop,n,code,note\n")
	for line := 2; line <= last; line++ {
		if other, ok := others[line]; ok {
			text = append(text, other+"\n"...)
		} else {
			text = fmt.Appendf(text, "%d,1,0,c%[1]d,%s\n", line, strings.Repeat("n", 50))
		}
	}
	return string(text)
}

func TestRejectsTakeWhatTheReaderTheConversionAndTheDatabaseRefuse(t *testing.T) {
	bad := map[int]string{2: "2,1,,a,", 3: "3,1,x,b,", 4: "4,1,-1,c,", 3000: "3000,1", 3001: "3001,9,0,d,", 5000: "5000,1,0,c5,", 6000: "6000,1,1.5,e,"}
	file := csvOf(t, orders(6000, bad))
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		ordersTable(&db)
		for _, mode := range []string{"append", "replace", "upsert"} {
			option, read := rejecting(t, len(bad))
			out := must(t, file, in(db, "t"), option, with{"mode": mode})
			assert.EqualValues(t, 5999-len(bad), out.Rows)
			assert.Equal(t, len(bad), out.Rejected)
			assert.Equal(t, []string{fmt.Sprint(out.Rows)}, db.Rows("SELECT count(*) FROM t"))
			var lines []int
			for _, row := range read() {
				lines = append(lines, row.Line)
			}
			require.Equal(t, []int{2, 3, 4, 3000, 3001, 5000, 6000}, lines, mode)
			assert.Equal(t, `{"id":"4","shop":"1","n":"-1","code":"c","note":null}`, read()[2].Row)
			assert.Equal(t, badRow{3, `column "n": "x" is not a number: if it stands for NULL, set from.null_text`, `{"id":"3","shop":"1","n":"x","code":"b","note":null}`}, read()[1])
			assert.Equal(t, "3000,1", read()[3].Row)
		}

		db.Do("DELETE FROM t WHERE id > 5")
		option, read := rejecting(t, len(bad)-1)
		assert.Regexp(t, `more bad rows than rejects allows \(max: 6\), the last of them line 6000: .* are in .*/bad.jsonl`, try(t.Context(), file, in(db, "t"), option, replace).Err)
		assert.Len(t, read(), len(bad))
		assert.Equal(t, []string{"5"}, db.Rows("SELECT id FROM t"))
		must(t, csvOf(t, orders(2, nil)), in(db, "t"), option)
		assert.Empty(t, read(), "the file is never an earlier run's")
	})
}

func TestARefusalNamesTheRowTheColumnAndTheRemedy(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		ordersTable(&db)
		cases := map[string]string{
			"0,1,,a,": `column "n": .*let the column be NULL`, "0,1,-1,a,": `column "n": .*the rule that it breaks`,
			"0,1,0,c5,": `column "code": .*(mode: upsert|one of the two rows)`, "0,9,0,a,": `column "shop": .*the row that it refers to`,
			"0,1,3000000000,a,": `column "n": .*a type that holds it`,
		}
		if db.Kind == "sqlite" { // Its integers have 64 bits.
			delete(cases, "0,1,3000000000,a,")
		}
		for row, fault := range cases {
			file := csvOf(t, orders(3000, map[int]string{9: "9,1,0,z,\"two\nlines\"", 2500: strings.Replace(row, "0", "2500", 1)}))
			for _, options := range []with{nil, upsert} {
				if db.Kind == "mysql" && options != nil && strings.Contains(row, "c5") {
					fault = `(column "code": )?a row with another key`
				}
				assert.Regexp(t, "line 2501: "+fault+".*set rejects", try(t.Context(), file, in(db, "t"), options).Err, options)
			}
		}
		assert.Empty(t, db.Rows("SELECT * FROM t"))
	})
}

func TestRejectsDoNotHideOtherFaults(t *testing.T) {
	option, _ := rejecting(t, 10)
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)")
		assert.ErrorContains(t, try(t.Context(), csvOf(t, "id\nx\n"), in(db, "t"), option, replace).Err, "min_rows")
		unwritable := with{"rejects": with{"file": csvOf(t, "")["file"].(string) + "/bad.csv", "max": 1}}
		assert.ErrorContains(t, try(t.Context(), csvOf(t, "id\n2\nx\n"), in(db, "t"), unwritable).Err, "write the rejects")
		if db.Kind == "sqlite" {
			db.Do("CREATE TRIGGER ends BEFORE INSERT ON t WHEN new.id = 3 BEGIN SELECT RAISE(ROLLBACK, 'no'); END")
			assert.ErrorContains(t, try(t.Context(), csvOf(t, "id\n2\n3\n4\n"), in(db, "t"), option).Err, "the transaction has ended")
		}
		assert.Equal(t, []string{"1"}, db.Rows("SELECT * FROM t"))
	})
}

func TestRejectsForANewTableAndAFile(t *testing.T) {
	option, read := rejecting(t, 2)
	file, typed := csvOf(t, "id,n\n1,1.5\n2\nx,2\n4,2.5\n"), with{"types": with{"id": "int"}}
	assert.Equal(t, `{"id":1,"n":1.5}`+"\n"+`{"id":4,"n":2.5}`+"\n", export(t, file, "out.jsonl", option, typed))
	assert.Len(t, read(), 2)
	db := steptest.NewDB(t, "sqlite")
	assert.Equal(t, 2, must(t, file, in(db, "t"), option, typed).Rejected)
	assert.Equal(t, []string{"1|1.5", "4|2.5"}, db.Rows("SELECT * FROM t"))
}

func TestARowMayReferToALaterOneOnPostgres(t *testing.T) {
	db := steptest.NewDB(t, "postgres")
	db.Do("CREATE TABLE shops (id int PRIMARY KEY)", "INSERT INTO shops VALUES (1)",
		"CREATE TABLE t (id int PRIMARY KEY, shop int REFERENCES shops, n int, code text, note text, parent int DEFAULT 5000 REFERENCES t)")
	assert.EqualValues(t, 4999, must(t, csvOf(t, orders(5000, nil)), in(db, "t")).Rows)
}

func TestNewColumns(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (id int PRIMARY KEY, code text)", "INSERT INTO t VALUES (1, 'a')")
		file, add := csvOf(t, "id,Unit Price,code,note\n2,1.50,5,😀\n3,2.25,NA,\n"), with{"new_columns": "add"}
		assert.Regexp(t, `no column "Unit Price".*new_columns is fail: set it to add or ignore`, try(t.Context(), file, in(db, "t")).Err)
		assert.Equal(t, []string{"id", "code"}, must(t, file, in(db, "t"), with{"new_columns": "ignore"}).Columns)
		assert.ErrorContains(t, try(t.Context(), csvOf(t, "x\n1\n"), in(db, "t"), with{"new_columns": "ignore"}).Err, "none of the source's columns")
		assert.ErrorContains(t, try(t.Context(), csvOf(t, "id,kode\n1,a\n"), in(db, "t"), add, replace).Err, "missing_columns")
		assert.Equal(t, []string{"1|a", "2|5", "3|NA"}, db.Rows("SELECT * FROM t ORDER BY id"))

		var copies sync.WaitGroup
		for range 3 {
			copies.Go(func() { assert.NoError(t, try(t.Context(), file, in(db, "t"), add, upsert).Err) })
		}
		copies.Wait()
		assert.Equal(t, "id,code,unit price,note\n1,a,,\n2,5,1.50,😀\n3,NA,2.25,\n", export(t, with{"db": db.URL, "query": "SELECT * FROM t ORDER BY id"}, "out.csv"))
		must(t, with{"db": db.URL, "query": "SELECT id, id + 1 AS next FROM t"}, in(db, "t"), add, upsert)
		assert.Equal(t, []string{"2", "3", "4"}, db.Rows("SELECT next FROM t ORDER BY id"))
	})
}

func TestMissingColumnsAndMinRowsInEveryMode(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (id int PRIMARY KEY, email text)", "INSERT INTO t VALUES (1, 'a@b')")
		for _, mode := range []string{"append", "upsert", "replace"} {
			assert.ErrorContains(t, try(t.Context(), csvOf(t, "id\n2\n"), in(db, "t"), with{"mode": mode, "missing_columns": "fail"}).Err, `no column "email"`)
			assert.ErrorContains(t, try(t.Context(), csvOf(t, "id,email\n2,\n"), in(db, "t"), with{"mode": mode, "min_rows": 2}).Err, "min_rows is 2")
		}
		assert.Equal(t, []string{"1|a@b"}, db.Rows("SELECT * FROM t"))
	})
}
