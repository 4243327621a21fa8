package copystep

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
)

const awkward = `id,zip,code,big,huge,price,exact,version,day,note
1,00501,0E8,9007199254740993,123456789012345678901234567890,19.90,-12345678901234567890.123456789,1.10,2027-01-31,""
2,10001,1E3,-9223372036854775808,1,-0.05,0.000000001,1.1,0001-01-01,
3,,,,,,,,,"a ""b"", \N \. é 😀
` + "\t\r\n\"\n"

func TestCSVComesBackUnchanged(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		out := must(t, csvOf(t, awkward), in(db, "t"))
		assert.True(t, out.Created)
		assert.EqualValues(t, 3, out.Rows)
		assert.Equal(t, awkward, export(t, in(db, "t"), "out.csv"))
		assert.Equal(t, []string{"00501|0E8|9007199254740993||1", "10001|1E3|-9223372036854775808|NULL|2"}, db.Rows("SELECT zip, code, big, note, id FROM t WHERE id < 3"))
		assert.Equal(t, []string{"1"}, db.Rows("SELECT id FROM t WHERE price > 2"), "a price compares as a number")
	})
	for _, name := range []string{"a.tsv", "a.csv.gz", "a.jsonl", "a.ndjson.gz", "a.parquet", "a.parquet.gz"} {
		between := newFile(t, name)
		must(t, csvOf(t, awkward), between)
		assert.Equal(t, awkward, export(t, between, "out.csv"), name)
	}
}

func TestTypesSurviveEveryTarget(t *testing.T) {
	source := steptest.NewDB(t, "postgres")
	source.Do("CREATE TABLE t (b bool, i bigint, d numeric(12,2), wide numeric(30,10), f float8, day date, ts timestamp, at timestamptz, data bytea, s text)",
		`INSERT INTO t VALUES (true, 9007199254740993, -1.50, -12345678901234567890.0123456789, 0.30000000000000004, '1969-12-31', '2027-01-31 09:00:00.123456', '2027-01-31 09:00:00+02', '\x00ff5c', '007'),
			(false, 0, 0, 0, 1e300, '9999-12-31', '2027-01-31', '1960-01-01 00:00:00.5Z', '', ''), (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`)
	want := source.Rows("SELECT * FROM t")
	comeBack := func(t *testing.T, between with) {
		must(t, in(source, "t"), between)
		source.Do("DROP TABLE IF EXISTS back", "CREATE TABLE back (LIKE t)")
		if between["file"] != nil && filepath.Ext(between["file"].(string)) == ".csv" {
			between["keep_blank_rows"] = true
		}
		must(t, between, in(source, "back"))
		assert.Equal(t, want, source.Rows("SELECT * FROM back"))
	}
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) { comeBack(t, in(db, "t")) })
	for _, name := range []string{"a.csv", "a.jsonl", "a.parquet"} {
		t.Run(name, func(t *testing.T) { comeBack(t, newFile(t, name)) })
	}
}

func TestTypesOfOneDatabase(t *testing.T) {
	for kind, c := range map[string][3]string{
		"postgres": {
			"a int[], u uuid, j jsonb, c time, z timetz, inf timestamp, bc date, n numeric, r real, m money",
			`'{1,2}', '00000000-0000-0000-0000-000000000001', '{"a": 1.10}', '24:00', '09:00+05:30', 'infinity', '0044-03-15 BC', 'NaN', 0.1, 1234.5`,
			`{"a":"{1,2}","u":"00000000-0000-0000-0000-000000000001","j":{"a":1.10},"c":"24:00:00","z":"09:00:00+05:30","inf":"infinity","bc":"0044-03-15 BC","n":"NaN","r":0.1,"m":"$1,234.50"}`,
		},
		"mysql": {
			"id int AUTO_INCREMENT KEY, u bigint unsigned, b bit(9), z decimal(5,2) zerofill, e enum('a'), c time, at timestamp NULL, r float",
			"1, 18446744073709551615, 257, 1.5, 'a', '-100:00:00', FROM_UNIXTIME(86400), 0.1",
			`{"id":1,"u":18446744073709551615,"b":257,"z":1.50,"e":"a","c":"-100:00:00","at":"1970-01-02T00:00:00Z","r":0.1}`,
		},
		"sqlite": {
			"a, b, at DATETIME, unix TIMESTAMP, j JSON, ok BOOLEAN",
			`'007', 1.5, '2027-01-01T09:00:00+02:00', 86400, '{}', 1`,
			`{"a":"007","b":1.5,"at":"2027-01-01T09:00:00+02:00","unix":86400,"j":"{}","ok":true}`,
		},
	} {
		t.Run(kind, func(t *testing.T) {
			db := steptest.NewDB(t, kind)
			db.Do("CREATE TABLE t ("+c[0]+")", "CREATE TABLE u ("+c[0]+")", "INSERT INTO t VALUES ("+c[1]+")")
			must(t, in(db, "t"), in(db, "u"))
			assert.Equal(t, c[2]+"\n", export(t, in(db, "u"), "out.jsonl"))
			assert.EqualValues(t, 1, must(t, in(db, "t"), in(db, "created")).Rows)
		})
	}
}

func TestATargetMayNotChangeAValue(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		cases := [][2]string{{"int", "007"}, {"int", "1.5"}, {"int", "x"}, {"decimal(6,2)", "1.005"}, {"double precision", "0E8"}, {"double precision", "9007199254740993"}, {"date", "01/02/2027"}}
		if db.Kind == "sqlite" {
			cases = append(cases, [][2]string{{"numeric", "12345678901234567890.1"}, {"string", "007"}, {"real", "NaN"}, {"decimal_real", "9007199254740993"}}...)
		} else {
			cases = append(cases, [][2]string{{"varchar(2)", "ab "}, {"smallint", "70000"}, {"time", "2027-01-31 09:00:00"}, {"timestamp(0)", "2027-01-01 00:00:00.5"}}...)
		}
		if db.Kind == "postgres" {
			cases = append(cases, [2]string{"money", "1.005"}, [2]string{"numeric(3,-2)", "150"})
		}
		if db.Kind == "mysql" {
			db.URL += "?sql_mode=''"
			cases = append(cases, [2]string{"text CHARACTER SET latin1", "😀"}, [2]string{"enum('a')", "1"})
		}
		for _, c := range cases {
			db.Do("DROP TABLE IF EXISTS t", "CREATE TABLE t (id int, v "+c[0]+")")
			assert.ErrorContains(t, try(t.Context(), csvOf(t, "id,v\n\n1,"+c[1]+"\n"), in(db, "t")).Err, ": line 3: ", c)
			assert.Empty(t, db.Rows("SELECT * FROM t"))
		}
	})
}

func TestOptionsSettleNumbersAndDates(t *testing.T) {
	file := csvOf(t, "id;sum;day;note\n007;1.234,50;01/02/2027;1,5\n")
	file["decimal"], file["date_format"] = ",", "%d/%m/%Y"
	assert.Equal(t, `{"id":7,"sum":1234.50,"day":"2027-02-01","note":"1,5"}`+"\n", export(t, file, "out.jsonl", with{"types": with{"id": "int", "note": "text"}}))
}

func TestAmountsAndTimesCanBeComputedWith(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		file := csvOf(t, "id,amount,at\n1,19.90,31/01/2027 09:00\n2,5,02/02/2027 09:00\n3,10.00,01/02/2027 09:00\n")
		file["date_format"] = "%d/%m/%Y %H:%M"
		must(t, file, in(db, "t"))
		assert.Equal(t, []string{"2", "3", "1"}, db.Rows("SELECT id FROM t ORDER BY amount"))
		assert.Equal(t, []string{"1", "3", "2"}, db.Rows("SELECT id FROM t ORDER BY at"))
		assert.Equal(t, []string{"3"}, db.Rows("SELECT id FROM t WHERE amount / 4 = 2.5"))
		const uneven = "amount\n1.5\n2.25\n10\n"
		must(t, csvOf(t, uneven), in(db, "u"))
		assert.Equal(t, []string{"1"}, db.Rows("SELECT count(*) FROM u WHERE amount / 4 = 2.5"))
		if db.Kind == "sqlite" {
			assert.Equal(t, uneven, export(t, in(db, "u"), "out.csv"))
		}
	})
}

func TestMySQLGivesEveryDigitOfAFloat(t *testing.T) {
	db := steptest.NewDB(t, "mysql")
	db.Do("CREATE TABLE t (f float)", "INSERT INTO t VALUES (1234567)")
	assert.Equal(t, "f\n1234567\n", export(t, in(db, "t"), "out.csv"))
}

func TestAStrayValueDoesNotTurnNumbersIntoText(t *testing.T) {
	file := csvOf(t, "n,country\n1.5,NA\nNA,NA\n")
	assert.ErrorContains(t, try(t.Context(), file, newFile(t, "out.jsonl")).Err, `line 3: "NA" is not a plain number like the rest of column "n"`)
	assert.Equal(t, `{"n":"1.5","country":"NA"}`+"\n"+`{"n":"NA","country":"NA"}`+"\n", export(t, file, "out.jsonl", with{"types": with{"n": "text"}}))
}

func TestPublicDataKeepsItsKnownAnswers(t *testing.T) {
	folder, err := filepath.Abs("../../testdata")
	require.NoError(t, err)
	postgres, sqlite := steptest.NewDB(t, "postgres"), steptest.NewDB(t, "sqlite")
	for table, name := range map[string]string{"weather": "seattle-weather.csv", "airports": "airports.csv"} {
		parquet := newFile(t, table+".parquet")
		must(t, with{"file": filepath.Join(folder, name)}, in(postgres, table))
		must(t, in(postgres, table), parquet)
		must(t, parquet, in(sqlite, table))
	}
	assert.Equal(t, []string{"1461|3376|209"}, sqlite.Rows("SELECT (SELECT count(*) FROM weather), count(*), sum(state = 'TX') FROM airports"))
	assert.Equal(t, []string{"2012|1226.0", "2013|828.0", "2014|1232.8", "2015|1139.2"},
		sqlite.Rows("SELECT substr(date, 1, 4), printf('%.1f', sum(precipitation)) FROM weather GROUP BY 1 ORDER BY 1"))
	assert.Equal(t, []string{"0E0|text", "0E8|text"}, sqlite.Rows("SELECT iata, typeof(iata) FROM airports WHERE iata IN ('0E0', '0E8') ORDER BY 1"))
	const quoted = "SELECT iata, name FROM airports WHERE name LIKE '%,%'"
	assert.NotEmpty(t, sqlite.Rows(quoted))
	assert.ElementsMatch(t, postgres.Rows(quoted), sqlite.Rows(quoted))
}

func TestBlankCellsDoNotTurnNumbersIntoText(t *testing.T) {
	file := csvOf(t, "n,day,note\n  5,2027-01-31 , a\n , , \n7 ,2027-02-01,b\n \u00a0,\"\",c\n")
	assert.Equal(t, `{"n":5,"day":"2027-01-31","note":" a"}
{"n":7,"day":"2027-02-01","note":"b"}
{"n":null,"day":null,"note":"c"}
`, export(t, file, "out.jsonl"))
}

func TestParquetFloatsOf16Bits(t *testing.T) {
	path, err := filepath.Abs("testdata/float16.parquet")
	require.NoError(t, err)
	assert.Equal(t, "x\n1.5\n-2\n", export(t, with{"file": path}, "out.csv"))
}

func TestPostgresGivesEveryDigitOfAFloat(t *testing.T) {
	db := steptest.NewDB(t, "postgres")
	db.Do("CREATE TABLE t AS SELECT 0.1::float8 + 0.2 AS f, 16777216::real AS r", "ALTER DATABASE "+db.Rows("SELECT current_database()")[0]+" SET extra_float_digits = 0")
	assert.Equal(t, "f,r\n0.30000000000000004,16777216\n", export(t, in(db, "t"), "out.csv"))
}
