package movestep

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/activitytest"
	"github.com/rota/rota/internal/rclonetest"
)

type (
	with  = map[string]any
	files = map[string]string
)

func at(s rclonetest.Server, key, name string) with {
	return with{key: s.URL + "/" + name, "connection": s.Connection}
}

func try(t *testing.T, in with, checkpoint json.RawMessage) activitytest.Result[outputs] {
	return activitytest.Run[outputs](t.Context(), Handler, activitytest.Attempt{With: in, Checkpoint: checkpoint})
}

func TestAMoveCanBeRepeated(t *testing.T) {
	rclonetest.OnEach(t, func(t *testing.T, s rclonetest.Server) {
		s.Put(t, "in/a +%.csv", "a")
		s.Put(t, "in/b.csv", "bb")
		in := with{"from": at(s, "file", "in/*.csv"), "to": at(s, "folder", "done/1/")}
		first := try(t, in, nil)
		require.NoError(t, first.Err)
		require.Equal(t, outputs{Paths: []string{s.URL + "/done/1/a +%.csv", s.URL + "/done/1/b.csv"}, Bytes: 3}, first.Outputs)
		require.Equal(t, files{"done/1/a +%.csv": "a", "done/1/b.csv": "bb"}, s.Files(t))
		require.ErrorContains(t, try(t, in, nil).Err, "no file matches")

		// As after a crash between the copy of the second file and its deletion. A third has come since.
		s.Put(t, "in/b.csv", "bb")
		s.Put(t, "in/c.csv", "c")
		unsure := bytes.Replace(first.Checkpoint, []byte(`"done":2`), []byte(`"done":0`), 1)
		again := try(t, in, unsure)
		require.NoError(t, again.Err)
		require.Equal(t, first.Outputs, again.Outputs)
		require.Equal(t, files{"done/1/a +%.csv": "a", "done/1/b.csv": "bb", "in/c.csv": "c"}, s.Files(t))

		require.NoError(t, os.Remove(filepath.Join(s.Dir, "done/1/b.csv")))
		require.ErrorContains(t, try(t, in, unsure).Err, "b.csv is gone, and has not been moved")
	})
}

func TestAMoveLosesNothing(t *testing.T) {
	rclonetest.OnEach(t, func(t *testing.T, s rclonetest.Server) {
		before := files{"in/a.csv": "a", "in/b.csv": "new", "done/b.csv": "old", "other/a.csv": "x"}
		for name, content := range before {
			s.Put(t, name, content)
		}
		stale := with{"files": []with{{"path": s.URL + "/in/a.csv", "bytes": 1, "version": "earlier"}}, "connection": s.Connection}
		for says, in := range map[string]with{
			"exists, and differs":    {"from": at(s, "file", "in/*"), "to": at(s, "folder", "done")},
			"are the same file":      {"from": at(s, "file", "in/*"), "to": at(s, "folder", "in"), "overwrite": true},
			"would become":           {"from": at(s, "file", "*/a.csv"), "to": at(s, "folder", "all")},
			"name it as to.folder":   {"from": at(s, "file", "in/a.csv"), "to": at(s, "file", "done")},
			"has changed since the ": {"from": stale, "to": at(s, "folder", "done")},
		} {
			result := try(t, in, nil)
			assert.ErrorContains(t, result.Err, says)
			assert.True(t, result.NoRetry, says)
			require.Equal(t, before, s.Files(t), says)
		}
		require.Error(t, try(t, with{"from": at(s, "file", "none/b.csv"), "to": at(s, "folder", "done")}, nil).Err, "an old target is no proof of a move")

		require.NoError(t, try(t, with{"from": at(s, "file", "in/a.csv"), "to": at(s, "file", "c.csv"), "keep_source": true}, nil).Err)
		require.NoError(t, try(t, with{"from": at(s, "file", "in/b.csv"), "to": at(s, "folder", "done"), "overwrite": true}, nil).Err)
		require.Equal(t, files{"in/a.csv": "a", "c.csv": "a", "done/b.csv": "new", "other/a.csv": "x"}, s.Files(t))
	})
}

func TestOneFileUnderTwoNamesIsNotDeleted(t *testing.T) {
	rclonetest.OnEach(t, func(t *testing.T, s rclonetest.Server) {
		s.Put(t, "in/a.csv", "a")
		require.NoError(t, os.Symlink("in", filepath.Join(s.Dir, "link")))
		for _, overwrite := range []bool{false, true} {
			in := with{"from": at(s, "file", "in/a.csv"), "to": with{"folder": filepath.Join(s.Dir, "link")}, "overwrite": overwrite}
			require.ErrorContains(t, try(t, in, nil).Err, "are the same file")
			require.Equal(t, files{"in/a.csv": "a"}, s.Files(t))
		}
	})
}

func TestASourceOutlivesABrokenTransfer(t *testing.T) {
	t.Parallel()
	from, to, large := rclonetest.SFTP(t).Server, rclonetest.S3(t).Server, strings.Repeat("x", 1<<20)
	from.Put(t, "a.bin", large)
	in := with{"from": at(from, "file", "a.bin"), "to": at(to, "folder", "done")}

	from.DropAfter(300_000)
	require.ErrorContains(t, try(t, in, nil).Err, "was lost")
	from.After(300_000, func() bool { from.Put(t, "a.bin", large+"y"); return false })
	require.ErrorContains(t, try(t, in, nil).Err, "changed while it was read")
	require.Empty(t, to.Files(t))

	from.After(0, nil)
	require.NoError(t, try(t, in, nil).Err)
	require.Empty(t, from.Files(t))
	require.True(t, to.Files(t)["done/a.bin"] == large+"y")
}

func TestARetryDoesNotDeliverAgainWhatHasBeenTaken(t *testing.T) {
	t.Parallel()
	from, to := rclonetest.Server{Dir: t.TempDir()}, rclonetest.SFTP(t).Server
	from.Put(t, "1.xml", "pay")
	from.Put(t, "2.xml", strings.Repeat("x", 1<<20))
	in := with{"from": with{"file": from.Dir + "/*.xml"}, "to": at(to, "folder", "in"), "keep_source": true}
	to.DropAfter(300_000)
	first := try(t, in, nil)
	require.ErrorContains(t, first.Err, "was lost")
	require.NoError(t, os.Remove(filepath.Join(to.Dir, "in/1.xml")))

	to.After(0, nil)
	require.NoError(t, try(t, in, first.Checkpoint).Err)
	require.FileExists(t, filepath.Join(to.Dir, "in/2.xml"))
	require.NoFileExists(t, filepath.Join(to.Dir, "in/1.xml"))
}

func TestADeliveryToABucketThatOnlyTakesWrites(t *testing.T) {
	t.Parallel()
	from, s := rclonetest.Server{Dir: t.TempDir()}, rclonetest.S3(t)
	store := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.Address})
	policy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			store.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer policy.Close()
	to := with{"folder": s.URL, "connection": with{"endpoint": policy.URL, "access_key_id": s.AccessKeyID, "secret_access_key": s.SecretAccessKey}}
	from.Put(t, "a.xml", "pay")
	in := with{"from": with{"file": from.Dir + "/a.xml"}, "to": to}
	require.ErrorContains(t, try(t, in, nil).Err, "set overwrite: true")
	in["overwrite"] = true
	require.NoError(t, try(t, in, nil).Err)
	require.Empty(t, from.Files(t))

	in["from"] = at(s.Server, "file", "a.xml")
	require.ErrorContains(t, try(t, in, nil).Err, "are the same file")
	require.Equal(t, files{"a.xml": "pay"}, s.Files(t))
}
