package copystep

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
)

// samples holds SQL expressions, by the type of the column that they are for.
type samples map[string][]string

const awkwardText = "' a\t\"b\"\r\n{c,} é😀 '"

// fill makes the tables t and twin, with a column for each type that is named after it, and a key. The last row is all NULL.
func (s samples) fill(db steptest.DB, quote func(string) string) (columns []string) {
	var definitions []string
	var rows int
	for _, name := range slices.Sorted(maps.Keys(s)) {
		columns, definitions, rows = append(columns, quote(name)), append(definitions, quote(name)+" "+name), max(rows, len(s[name]))
	}
	for _, name := range []string{"t", "twin"} {
		db.Do("CREATE TABLE " + name + " (id int PRIMARY KEY, " + strings.Join(definitions, ", ") + ")")
	}
	for row := range rows + 1 {
		values := []string{fmt.Sprint(row)}
		for _, name := range slices.Sorted(maps.Keys(s)) {
			values = append(values, append(slices.Clone(s[name]), slices.Repeat([]string{"NULL"}, rows+1)...)[row])
		}
		db.Do("INSERT INTO t VALUES (" + strings.Join(values, ", ") + ")")
	}
	return columns
}

// checkTwins copies t in each way. exactly is SQL that shows all of the value %s, and shape lists the types and key of the table %s.
func checkTwins(t *testing.T, db steptest.DB, columns []string, exactly, shape string) {
	same := func(name, how string) {
		for _, column := range columns {
			query := "SELECT DISTINCT id % 100, " + fmt.Sprintf(exactly, column) + " FROM "
			assert.Equal(t, db.Rows(query+"t ORDER BY 1"), db.Rows(query+name+" ORDER BY 1"), "%s, %s", column, how)
		}
	}
	rejects := with{"rejects": with{"file": newFile(t, "bad.csv")["file"], "max": 0}}
	for _, options := range []with{{"mode": "append"}, replace, upsert} {
		must(t, in(db, "t"), in(db, "twin"), options)
		same("twin", fmt.Sprint(options))
	}
	must(t, in(db, "t"), in(db, "twin"), replace, rejects)
	same("twin", "with rejects")
	must(t, with{"db": db.URL, "query": "SELECT * FROM t"}, in(db, "twin"), replace)
	same("twin", "from a query")
	must(t, in(db, "t"), in(db, "created"))
	same("created", "in a new table")
	assert.Equal(t, db.Rows(fmt.Sprintf(shape, "t")), db.Rows(fmt.Sprintf(shape, "created")))

	for i := range 5 { // Enough rows for the ways in bulk.
		db.Do(fmt.Sprintf("INSERT INTO t SELECT id + %d, %s FROM t", 100<<i, strings.Join(columns, ", ")))
	}
	must(t, in(db, "t"), in(db, "twin"), replace)
	same("twin", "in bulk")
}

func postgresSamples() samples {
	return samples{
		"bool": {"true", "false"}, "int2": {"-32768", "32767"}, "int4": {"-2147483648", "0"}, "int8": {"-9223372036854775808", "9223372036854775807"},
		"numeric": {"'1.10'", "'NaN'", "'-Infinity'", "'1e1001'", "'-1e-1001'"}, "money": {"'-92233720368547758.08'", "'1234.5'"},
		"float4": {"'3.4028235e38'", "'1e-45'", "'-0'", "'NaN'", "'0.1'"}, "float8": {"'1.7976931348623157e308'", "'5e-324'", "'-0'", "'Infinity'", "'0.30000000000000004'"},
		"text": {awkwardText, "''", `'\N'`, `'\.'`}, "varchar": {awkwardText}, "bpchar": {"'a  '"}, "name": {awkwardText}, `"char"`: {"'a'", "''", `'\'`, "(-23)"},
		"bytea": {`'\x00ff5c0a'`, "''", `'\x5c783030'`}, `"bit"`: {"'0010'"}, "varbit": {"'001'", "''"},
		"date":        {"'infinity'", "'4713-01-01 BC'", "'0001-02-29 BC'", "'5874897-12-31'", "'0001-01-01'"},
		"timestamp":   {"'-infinity'", "'0044-03-15 12:00:00.000001 BC'", "'294276-12-31 23:59:59.999999'", "'2027-03-14 02:30'"},
		"timestamptz": {"'infinity'", "'0044-03-15 12:00Z BC'", "'1800-01-01 00:00Z'", "'2027-11-07 05:30Z'", "'2027-11-07 06:30Z'", "'20000-07-01 00:00:00.5Z'"},
		"time":        {"'24:00'", "'00:00:00.000001'"}, "timetz": {"'24:00-15:59'", "'09:00:00.5+05:30:15'", "'09:00-00:30'", "'00:00Z'"},
		"interval": {"'-1 day +02:03:04.000005'", "'-1 day -2 hours'", "'178000000 years'", "'25 hours'"},
		"json":     {`' {"a": 1.10,  "a": "\u0000"} '`, "'null'"}, "jsonb": {`'{"a": [1.10, "\n"]}'`, `'""'`}, "jsonpath": {"'$.a[*] ? (@ > 1)'"},
		"xml": {"'<a> b </a>'", "'plain'", "''"}, "uuid": {"'00000000-0000-0000-0000-00000000000a'"},
		"inet": {"'::1'", "'192.0.2.1/24'"}, "cidr": {"'192.0.2.0/24'"}, "macaddr": {"'08:00:2b:01:02:03'"}, "macaddr8": {"'08:00:2b:01:02:03:04:05'"},
		"point": {"'(0.30000000000000004,-1e300)'"}, "line": {"'{1,2,3}'"}, "lseg": {"'[(1,2),(3,4)]'"}, "box": {"'(3,4),(1,2)'"},
		"path": {"'[(1,2),(3,4)]'", "'((1,2),(3,4))'"}, "polygon": {"'((0,0),(1,1),(2,0))'"}, "circle": {"'<(1,2),3>'"},
		"tsvector": {"'a:1A b'", "''"}, "tsquery": {"'a:* & !b'"},
		"int4range": {"'[1,5)'", "'empty'"}, "int8range": {"'(,5]'"}, "numrange": {"'(1.10,2]'"}, "daterange": {"'[2027-01-02,infinity]'"},
		"tsrange": {"'[2027-01-02 10:00,)'"}, "tstzrange": {"'[2027-11-07 05:30Z,2027-11-07 06:30Z)'"},
		"int4multirange": {"'{[1,2),[5,6)}'", "'{}'"}, "int8multirange": {"'{[1,2)}'"}, "nummultirange": {"'{[1.10,2)}'"}, "datemultirange": {"'{[2027-01-02,)}'"},
		"tsmultirange": {"'{[2027-01-02 10:00,)}'"}, "tstzmultirange": {"'{[2027-01-02 10:00Z,)}'"},
		"oid": {"'4294967295'"}, "tid": {"'(1,2)'"}, "xid": {"'7'"}, "xid8": {"'18446744073709551615'"}, "cid": {"'7'"}, "pg_lsn": {"'16/B374D848'"},
		"int2vector": {"'1 2'"}, "oidvector": {"'1 2'"}, "pg_snapshot": {"'10:20:14'"}, "txid_snapshot": {"'10:20:14'"}, "refcursor": {"'a'"}, "aclitem": {"'=r/pg_monitor'"},
		"regclass": {"'pg_class'"}, "regcollation": {`'"C"'`}, "regconfig": {"'english'"}, "regdictionary": {"'simple'"}, "regnamespace": {"'public'"},
		"regoper": {"'||/'"}, "regoperator": {"'+(int,int)'"}, "regproc": {"'now'"}, "regprocedure": {"'abs(int)'"}, "regrole": {"'pg_monitor'"}, "regtype": {"'int[]'"},
	}
}

func TestEveryTypeOfPostgresReachesItsTwin(t *testing.T) {
	t.Parallel()
	db, known, all := steptest.NewDB(t, "postgres"), postgresSamples(), samples{}
	const builtIn = `SELECT typname, typarray <> 0 FROM pg_type t WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype NOT IN ('c', 'p')
		AND NOT EXISTS (SELECT FROM pg_type WHERE typarray = t.oid)`
	for _, row := range db.Rows(builtIn) {
		name, hasArray, _ := strings.Cut(row, "|")
		if name == "char" || name == "bit" {
			name = `"` + name + `"`
		}
		if known[name] == nil {
			_, err := db.Exec("SELECT ''::" + name)
			assert.Regexp(t, "cannot accept a value|not implemented", err, "%s has no sample", name)
			continue
		}
		var elements []string
		for _, sample := range known[name] {
			elements = append(elements, "CAST("+sample+" AS "+name+")")
		}
		if all[name] = elements; hasArray == "true" {
			all[name+"[]"] = []string{"ARRAY[" + strings.Join(elements, ", ") + ", NULL]", "'{}'"}
		}
	}
	require.Contains(t, all, "uuid[]")
	db.Do("CREATE TYPE mood AS ENUM ('', 'a b')", "CREATE TYPE pair AS (a int, b text)", "CREATE DOMAIN cents AS numeric(6,2)", "CREATE DOMAIN ids AS int[]")
	maps.Copy(all, samples{
		"mood": {"''", "'a b'"}, "mood[]": {"'{a b}'"}, "pair": {"'(,)'", `'(1,"")'`}, "cents": {"1.5"}, "ids": {"'[0:0][2:3]={{1,2}}'"},
		"char(3)": {"'a'"}, "varchar(2)": {"'é '"}, "bit(3)": {"'010'"}, "numeric(3,-2)": {"12300"}, "numeric(2,4)": {"0.0012"}, "numeric(4,2)[]": {"'{1.5}'"},
		"timestamp(0)": {"'2027-01-01'"}, "interval year to month": {"'1 year'"},
	})
	columns := all.fill(db, func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` })
	db.Do("ALTER DATABASE " + db.Rows("SELECT current_database()")[0] + " SET intervalstyle = sql_standard")
	assert.Equal(t, export(t, in(throughPQ(t, db), "t"), "out.jsonl"), export(t, in(db, "t"), "out.jsonl"), "both drivers read the same values")
	checkTwins(t, db, columns, "%s::text", `SELECT attname, format_type(atttypid, atttypmod), (SELECT conkey FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p')
		FROM pg_attribute WHERE attrelid = '%s'::regclass AND attnum > 0 ORDER BY attnum`)
}

func mysqlSamples() samples {
	text, data := []string{awkwardText, "''", "'NULL'", `'\\N'`, `'a\0\\'`}, []string{"X'00FF5C0A09E25C'", "''", `'\\x00'`}
	shape := func(text string) []string { return []string{"ST_GeomFromText('" + text + "', 0)"} }
	return samples{
		"tinyint": {"-128"}, "tinyint(1)": {"2"}, "smallint": {"-32768"}, "mediumint unsigned": {"16777215"}, "int(5) zerofill": {"7", "0"},
		"bigint": {"-9223372036854775808"}, "bigint unsigned": {"18446744073709551615", "0"}, "bit(1)": {"0", "1"}, "bit(64)": {"18446744073709551615", "49"},
		"decimal(65,30)": {"-12345678901234567890123456789012345.000000000000000000000000000001"}, "decimal(5,2) zerofill": {"0.5"},
		"float": {"3.402823466e38", "1.1754944e-38", "0.1", "16777216"}, "float(7,4)": {"999.0001"}, "double": {"1.7976931348623157e308", "5e-324", "0.30000000000000004"},
		"date": {"'0000-00-00'", "'2027-02-00'", "'9999-12-31'"}, "datetime(6)": {"'0000-00-00'", "'0000-01-01 00:00:10'", "'2027-01-01 00:00:00.5'"},
		"timestamp(3) NULL": {"'0000-00-00'", "FROM_UNIXTIME(1.5)", "FROM_UNIXTIME(2147483647)"}, "time(6)": {"'-838:59:59'", "'-00:00:00.000001'"}, "year": {"0", "1901", "2155"},
		"char(9)": {"' a'"}, "varchar(30)": text, "varchar(3) CHARACTER SET latin1": {"'é€'"}, "tinytext": text, "text": text, "mediumtext": text, "longtext": text,
		"binary(8)": data, "varbinary(8)": data, "tinyblob": data, "blob": data, "mediumblob": data, "longblob": data,
		"enum('2','1','','a''b')": {"'1'", "''", "'a''b'"}, "set('2','1','x')": {"'1'", "''", "'2,x'"}, "json": {`'{"a": "\\n", "b": 1.10}'`},
		"uuid": {"'123e4567-e89b-12d3-a456-426655440000'"}, "inet4": {"'192.0.2.1'"}, "inet6": {"'2001:db8::1'"},
		"geometry": {"ST_GeomFromText('POINT(0.1 2)', 3857)"}, "point": shape("POINT(1 2)"), "linestring": shape("LINESTRING(0 0,1 1)"), "polygon": shape("POLYGON((0 0,1 1,2 0,0 0))"),
		"multipoint": shape("MULTIPOINT(0 0,1 1)"), "multilinestring": shape("MULTILINESTRING((0 0,1 1))"), "multipolygon": shape("MULTIPOLYGON(((0 0,1 1,2 0,0 0)))"),
		"geometrycollection": shape("GEOMETRYCOLLECTION(POINT(1 2))"),
	}
}

// mysqlTypes asks the server which of all the words that it knows are types, since its catalog has no list of those alone.
func mysqlTypes(db steptest.DB) (types []string) {
	var columns []string
	for _, word := range db.Rows(`SELECT word FROM (SELECT word FROM information_schema.keywords UNION SELECT plugin_name FROM information_schema.plugins
		UNION SELECT name FROM mysql.help_topic UNION SELECT name FROM mysql.help_keyword) AS words WHERE word REGEXP '^[A-Za-z0-9]+$'`) {
		for _, size := range []string{"", "(1)", "('a')"} {
			if probe, err := db.Prepare("CREATE TABLE probe (c " + word + size + " NULL)"); err == nil && !strings.EqualFold(word, "SERIAL") {
				columns = append(columns, fmt.Sprintf("c%d %s%s", len(columns), word, size))
				probe.Close()
				break
			}
		}
	}
	db.Do("CREATE TABLE probe (" + strings.Join(columns, ", ") + ")")
	return db.Rows(fmt.Sprintf(mysqlDataTypes, "probe"))
}

const mysqlDataTypes = "SELECT DISTINCT data_type FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = '%s'"

func TestEveryTypeOfMySQLReachesItsTwin(t *testing.T) {
	t.Parallel()
	db, all := steptest.NewDB(t, "mysql"), mysqlSamples()
	types := mysqlTypes(db)
	maps.DeleteFunc(all, func(name string, _ []string) bool { // MariaDB's own.
		return (name == "uuid" || strings.HasPrefix(name, "inet")) && !slices.Contains(types, name)
	})
	db.Do("ALTER DATABASE CHARACTER SET utf8mb4")
	columns := all.fill(db, func(name string) string { return "`" + name + "`" })
	assert.ElementsMatch(t, types, db.Rows(fmt.Sprintf(mysqlDataTypes, "t")), "each type needs a sample")
	checkTwins(t, db.In(-3), columns, "HEX(CONCAT(%s))", `SELECT column_name, column_type, collation_name, column_key, extra FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = '%s' ORDER BY ordinal_position`)
	assert.Equal(t, []string{"0"}, db.Rows("SELECT count(*) FROM t JOIN twin USING (id) WHERE t.float <> twin.float"), "its text has only six digits")
}

// SQLite has no list of types: a column of any declared type takes a value of any storage class.
func TestEveryValueOfSQLiteReachesItsTwin(t *testing.T) {
	t.Parallel()
	db, all := steptest.NewDB(t, "sqlite"), samples{}
	values := []string{
		"0", "1", "-9223372036854775808", "9007199254740993", "0.1", "1.005", "2.0", "1e300", "5e-324", "9e999", "1.5e20", awkwardText, "''", "' '", "'007'", "'1.10'", "'true'", "'NaN'",
		"'2027-01-31'", "'2027-01-31T09:00:00.120+02:00'", "'a' || char(0) || 'b'", "X''", "X'00FF'", "X'31'", `'\x00'`,
	}
	for _, name := range []string{
		"", "INT", "INTEGER", "UNSIGNED BIG INT", "TEXT", "VARCHAR(2)", "CLOB", "BLOB", "REAL", "DOUBLE PRECISION", "FLOAT",
		"NUMERIC", "DECIMAL(10,2)", "DECIMAL_REAL(30,2)", "BOOLEAN", "DATE", "DATETIME", "TIMESTAMP", "TIME", "JSON", "STRING",
	} {
		all[name] = values
	}
	columns := all.fill(db, func(name string) string { return "`c " + name + "`" })
	assert.ElementsMatch(t, []string{"null", "integer", "real", "text", "blob"}, db.Rows("SELECT DISTINCT typeof(`c `) FROM t"))
	checkTwins(t, db, columns, "typeof(%[1]s), quote(%[1]s), hex(%[1]s)", "SELECT name, type, pk FROM pragma_table_info('%s')")

	db.Do("CREATE TABLE s (a ANY) STRICT", "CREATE TABLE s2 (a ANY) STRICT", "INSERT INTO s VALUES ('007'), (7)")
	for _, name := range []string{"s2", "s3"} {
		must(t, in(db, "s"), in(db, name))
		assert.Equal(t, []string{"'007'", "7"}, db.Rows("SELECT quote(a) FROM "+name))
	}
}

func TestANewTableKeepsTheKeyOnEveryDatabase(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, from steptest.DB) {
		from.Do("CREATE TABLE t (n int, a varchar(9), b int, PRIMARY KEY (b, a))", "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1)")
		steptest.OnEach(t, func(t *testing.T, to steptest.DB) {
			must(t, in(from, "t"), in(to, "t"), upsert)
			must(t, in(from, "t"), in(to, "t"), upsert)
			assert.Equal(t, []string{"1", "2"}, to.Rows("SELECT n FROM t ORDER BY n"))
			assert.Regexp(t, `row 1: column "(b, a|a, b)"`, try(t.Context(), in(from, "t"), in(to, "t")).Err)
		})
	})
}

func TestANewTableKeepsTheTypesThatItsDatabaseHas(t *testing.T) {
	from, to := steptest.NewDB(t, "postgres"), steptest.NewDB(t, "postgres")
	const types = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '%s'::regclass AND attnum > 0 ORDER BY attnum"
	from.Do("CREATE TYPE mood AS ENUM ('a')", "CREATE DOMAIN small AS int",
		"CREATE TABLE t AS SELECT gen_random_uuid() u, '{1}'::int[] a, '1 day'::interval i, 'a'::varchar(3) v, 1.5::numeric(4,2) n, 1.5 open, 'a'::mood m, 1::small s")
	kept := []string{"uuid", "integer[]", "interval", "character varying(3)", "numeric(4,2)", "numeric", "text"}
	must(t, in(from, "t"), in(to, "t"))
	assert.Equal(t, append(kept, "bigint"), to.Rows(fmt.Sprintf(types, "t")))
	must(t, with{"db": from.URL, "query": "SELECT *, (1, 2) r FROM t"}, in(to, "q"))
	assert.Equal(t, append(kept, "integer", "text"), to.Rows(fmt.Sprintf(types, "q")))
	must(t, in(from, "t"), in(to, "named"), with{"types": with{"u": "text"}})
	assert.Equal(t, "text", to.Rows(fmt.Sprintf(types, "named"))[0])
}

func TestGeneratedAndIdentityColumnsWorkInEveryMode(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		id := map[string]string{"postgres": "int GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "mysql": "int AUTO_INCREMENT KEY", "sqlite": "INTEGER PRIMARY KEY"}[db.Kind]
		for _, name := range []string{"t", "twin"} {
			db.Do("CREATE TABLE " + name + " (id " + id + ", n int UNIQUE, twice int GENERATED ALWAYS AS (n * 2) STORED UNIQUE, note text)")
		}
		db.Do("INSERT INTO t (n) VALUES (5), (6)")
		for i, options := range []with{{"mode": "append"}, replace, upsert, {"mode": "upsert", "key": "n"}, {"mode": "upsert", "key": "twice"}} {
			db.Do(fmt.Sprintf("UPDATE t SET note = '%d'", i))
			assert.Equal(t, []string{"id", "n", "note"}, must(t, in(db, "t"), in(db, "twin"), options).Columns)
			assert.Equal(t, db.Rows("SELECT * FROM t ORDER BY id"), db.Rows("SELECT * FROM twin ORDER BY id"), options)
		}
		db.Do("INSERT INTO twin (n) VALUES (7)")
		assert.Equal(t, []string{"3"}, db.Rows("SELECT id FROM twin WHERE n = 7"))
	})
}

func TestSequencesMovePastLoadedKeysAndNeverBack(t *testing.T) {
	db := steptest.NewDB(t, "postgres")
	db.Do(`CREATE SEQUENCE "it's down" INCREMENT -1`, "CREATE SEQUENCE ahead START 50", "CREATE SEQUENCE odd INCREMENT 2",
		`CREATE TABLE t (id serial, one bigserial, down int DEFAULT nextval('"it''s down"'), later int DEFAULT nextval('ahead'), odd int DEFAULT nextval('odd'), n int)`)
	must(t, csvOf(t, "id,one,down,later,odd\n7,1,-4,3,6\n2,1,9,4,1\n"), in(db, "t"))
	assert.Equal(t, []string{"8|2|-5|50|7|0"}, db.Rows("INSERT INTO t (n) VALUES (0) RETURNING *"))

	db = steptest.NewDB(t, "mysql")
	if strings.Contains(db.Rows("SELECT VERSION()")[0], "MariaDB") {
		db.Do("CREATE SEQUENCE s", "CREATE TABLE t (id int DEFAULT NEXTVAL(s))")
		must(t, csvOf(t, "id\n7\n"), in(db, "t"))
		assert.Equal(t, []string{"8"}, db.Rows("SELECT NEXTVAL(s)"))
	}
}

func TestBooleansAndBitsMeet(t *testing.T) {
	mysql, postgres := steptest.NewDB(t, "mysql"), steptest.NewDB(t, "postgres")
	mysql.Do("CREATE TABLE t (b BIT(1))", "CREATE TABLE wide (b BIT(8))")
	postgres.Do("CREATE TABLE t (b bit(1))", "CREATE TABLE flags (b boolean)")
	for _, db := range []steptest.DB{mysql, postgres} {
		must(t, fileOf(t, "in.jsonl", `{"b":false}`+"\n"+`{"b":true}`), in(db, "t"))
		must(t, in(db, "t"), in(postgres, "flags"), replace)
		assert.Equal(t, []string{"false", "true"}, postgres.Rows("SELECT b FROM flags"))
	}
	must(t, with{"db": postgres.URL, "query": "SELECT B'11' AS b"}, in(mysql, "wide"))
	assert.Equal(t, []string{"3"}, mysql.Rows("SELECT b + 0 FROM wide"))
}

func TestZeroDatesAreRefusedWithAWayToLoadThem(t *testing.T) {
	mysql, postgres := steptest.NewDB(t, "mysql"), steptest.NewDB(t, "postgres")
	mysql.Do("CREATE TABLE t (id int, d date, at datetime(3), ts timestamp NULL)", "INSERT IGNORE INTO t VALUES (1, NULL, NULL, NULL), (2, 0, 0, 0)")
	from := in(mysql, "t")
	assert.Regexp(t, `row 2: column "d": .* set from.null_text: "0000-00-00"`, try(t.Context(), from, in(postgres, "t")).Err)
	from["null_text"] = "0000-00-00"
	must(t, from, in(postgres, "t"))
	assert.Equal(t, []string{"2|NULL|NULL|NULL"}, postgres.Rows("SELECT * FROM t WHERE id = 2"))
}
