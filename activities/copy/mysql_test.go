package copystep

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
	"github.com/rota/rota/e2e/rotatest/netproxy"
)

// rewritten returns the database behind a proxy that changes what the steps send.
func rewritten(t *testing.T, db steptest.DB, change func([]byte)) steptest.DB {
	proxy, url, err := netproxy.StartFor(db.URL, 0)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	proxy.Rewrite(change)
	db.URL = url + "?tls=false"
	return db
}

// overwrite pads the new text with spaces.
func overwrite(data []byte, old, new string) {
	if at := bytes.Index(data, []byte(old)); at >= 0 {
		copy(data[at:], new+strings.Repeat(" ", len(old)-len(new)))
	}
}

// The proxy makes the server do two things that TiDB does: refuse READ ONLY with error 1235, and run comments that start with T!.
func TestAServerLikeTiDB(t *testing.T) {
	db := steptest.NewDB(t, "mysql")
	db.Do("CREATE PROCEDURE refuse() SIGNAL SQLSTATE '42000' SET MYSQL_ERRNO = 1235, MESSAGE_TEXT = 'function READ ONLY has only noop implementation'")
	var refused, loadedData atomic.Bool
	tidb := rewritten(t, db, func(data []byte) {
		refused.CompareAndSwap(false, bytes.Contains(data, []byte("READ ONLY")))
		loadedData.CompareAndSwap(false, bytes.Contains(data, []byte("LOAD DATA")))
		overwrite(data, "START TRANSACTION READ ONLY", "CALL refuse()")
		overwrite(data, "/*T!", "/*!")
	})
	must(t, csvOf(t, manyRows(9000)), in(tidb, "t"))
	assert.EqualValues(t, 9000, must(t, in(tidb, "t"), newFile(t, "out.csv")).Rows)
	assert.True(t, refused.Load())
	assert.False(t, loadedData.Load(), "older versions commit it")
}

func TestTheServerIsGivenNoLocalFile(t *testing.T) {
	db := steptest.NewDB(t, "mysql")
	db.Do("CREATE TABLE t (id int, name text)")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "own"), []byte("1\tprivate\n"), 0o600))
	t.Chdir(dir)
	asking := rewritten(t, db, func(data []byte) {
		if name := regexp.MustCompile(`Reader::\w+`).Find(data); name != nil {
			copy(name, "."+strings.Repeat("/", len(name)-len(".own"))+"own")
		}
	})
	asking.URL += "&allowAllFiles=true"
	assert.ErrorContains(t, try(t.Context(), csvOf(t, "id,name\n"+strings.Repeat("1,a\n", 9000)), in(asking, "t")).Err, "is not registered")
	assert.Empty(t, db.Rows("SELECT * FROM t"))
}

func TestLoadDataChangesNoValue(t *testing.T) {
	db := steptest.NewDB(t, "mysql")
	db.URL += "?sql_mode='NO_BACKSLASH_ESCAPES'"
	for declared, values := range map[string][2]string{
		"tinyint": {"1", "128"}, "int unsigned": {"1", "-1"}, "int NOT NULL": {"1", ""}, "timestamp NULL": {"2027-01-01", "1900-01-01"}, "time": {"1:00", "900:00:00"},
		"text CHARACTER SET latin1": {`\N`, "😀"}, "enum('a')": {"a", "b"}, "set('a')": {"a", `"a,b"`}, "bit(2)": {"3", "4"}, "binary(1)": {"a", "ab"},
		"tinytext CHARACTER SET utf8mb4": {"a", strings.Repeat("é", 200)}, "year": {"1999", "99"}, "json": {"{}", "{"},
	} {
		db.Do("DROP TABLE IF EXISTS t", "CREATE TABLE t (id int, v "+declared+")")
		good := "id,v\n" + strings.Repeat("1,"+values[0]+"\n", 3000)
		assert.Regexp(t, `line 3002: column "v"`, try(t.Context(), csvOf(t, good+"1,"+values[1]+"\n"), in(db, "t")).Err, declared)
		must(t, csvOf(t, good), in(db, "t"))
		assert.Equal(t, []string{"3000"}, db.Rows("SELECT count(v) FROM t"), declared)
	}
}
