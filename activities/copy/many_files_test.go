package copystep

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
	"github.com/rota/rota/internal/rclonetest"
)

func folderOf(t *testing.T, files map[string]string) string {
	s := rclonetest.Server{Dir: t.TempDir()}
	for name, content := range files {
		s.Put(t, name, content)
	}
	return s.Dir + "/"
}

func TestRejectsNeverOverwriteASource(t *testing.T) {
	dir := folderOf(t, map[string]string{"a.csv": "n\n1\n"})
	for _, from := range []with{{"file": dir + "*.csv"}, {"files": []string{dir + "a.csv"}}} {
		result := try(t.Context(), from, newFile(t, "out.csv"), with{"rejects": with{"file": dir + "a.csv", "max": 1}})
		assert.ErrorContains(t, result.Err, "is among the files to read")
		assert.Equal(t, "n\n1\n", contentOf(t, with{"file": dir + "a.csv"}))
	}
}

func TestManyFilesAreOneSource(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"b.csv": "\ufeffOrder ID;n\r\n2;2.5\r\n", "a.csv": "n,order_id\n1,1", "c.csv": "n,order_id\n", ".d.csv": "half", "~$a.csv": "lock",
		"wider/e.csv": "order_id,n,note\n3,3,x\n", "bad/f.csv": "n,order_id\n4,4\nfive,5\n",
		"1.jsonl": `{"a":1}`, "2.jsonl": "", "3.jsonl": `{"b":"x"}`,
	})
	assert.Equal(t, "n,order_id,file\n1,1,a.csv\n2.5,2,b.csv\n", export(t, with{"file": dir + "*.csv", "file_column": "file"}, "out.csv"))
	assert.Equal(t, "Order ID,n,p\n2,2.5,"+dir+"b.csv\n1,1,"+dir+"a.csv\n", export(t, with{"files": []string{dir + "b.csv", dir + "a.csv"}, "path_column": "p"}, "out.csv"))
	assert.Equal(t, "a,b\n1,\n,x\n", export(t, with{"file": dir + "*.jsonl"}, "out.csv"))
	wider := []string{dir + "a.csv", dir + "wider/e.csv"}
	assert.Equal(t, "n,order_id,note\n1,1,\n3,3,x\n", export(t, with{"files": wider, "union_by_name": true}, "out.csv"))

	assert.ErrorContains(t, try(t.Context(), with{"file": dir + "*.csv"}, with{"file": dir + "c.csv"}).Err, "the pattern matches the target")
	for says, from := range map[string]with{
		`wider/e.csv has the column "note", and a.csv does not`: {"files": wider},
		"bad/f.csv: line 3":                  {"file": dir + "**/[af].csv"},
		"no file matches " + dir + "*.tsv":   {"file": dir + "*.tsv"},
		`there is a column "n" already`:      {"file": dir + "a.csv", "file_column": "n"},
		"from.files: is empty":               {"files": []string{}},
		"a.csv twice":                        {"files": []string{dir + "a.csv", dir + "a.csv"}},
		"*.csv: no such file":                {"files": []string{dir + "*.csv"}},
		"has changed since the step that li": {"files": []with{{"path": dir + "a.csv", "version": "earlier"}}},
	} {
		assert.ErrorContains(t, try(t.Context(), from, newFile(t, "out.csv"), with{"types": with{"n": "float"}}).Err, says)
	}
}

func TestParquetFilesMayDifferInTheirTypes(t *testing.T) {
	dir := t.TempDir()
	must(t, csvOf(t, "n,s\n1,a\n"), with{"file": dir + "/1.parquet"})
	must(t, csvOf(t, "n,s\n2.25,7\n"), with{"file": dir + "/2.parquet"})
	db := steptest.NewDB(t, "postgres")
	out := must(t, with{"file": dir + "/*.parquet"}, in(db, "t"))
	assert.Equal(t, []string{"1|a", "2.25|7"}, db.Rows("SELECT n::float, s FROM t ORDER BY 1"))
	require.Len(t, out.Files, 2)
	assert.Equal(t, dir+"/2.parquet", out.Files[1].Path)
}

func TestMoreFilesThanOutputsHoldStillLoad(t *testing.T) {
	files := map[string]string{}
	for i := range 900 {
		files[fmt.Sprint(strings.Repeat("n", 240), i, ".csv")] = "n\n1\n"
	}
	result := try(t.Context(), with{"file": folderOf(t, files) + "*.csv"}, newFile(t, "out.csv"))
	require.NoError(t, result.Err)
	assert.EqualValues(t, 900, result.Outputs.Rows)
	assert.Nil(t, result.Outputs.Files)
	assert.Contains(t, result.Log, "the output files is left out")
}

func TestAFileThatChangesWhileItIsReadFailsTheCopy(t *testing.T) {
	db, path := steptest.NewDB(t, "postgres"), filepath.Join(folderOf(t, map[string]string{"a.csv": "n\n1\n"}), "a.csv")
	db.Do("CREATE TABLE t (n int)")
	blocker, err := db.Begin()
	require.NoError(t, err)
	_, err = blocker.Exec("LOCK TABLE t")
	require.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- try(context.Background(), with{"file": path}, in(db, "t")).Err }()
	require.Eventually(t, func() bool {
		return db.Rows("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")[0] != "0"
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, os.WriteFile(path, []byte("n\n1\n2\n"), 0o600))
	require.NoError(t, blocker.Rollback())
	require.ErrorContains(t, <-ended, "a.csv changed while it was read")
	require.Empty(t, db.Rows("SELECT n FROM t"))
}
