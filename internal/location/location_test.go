package location

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/rclonetest"
)

func clientOf(t *testing.T, s rclonetest.Server) *Client {
	c := new(Client)
	require.NoError(t, json.Unmarshal(model.JSON(s.Connection), &c.Connection))
	t.Cleanup(c.Close)
	return c
}

func text(content string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}
}

func TestPatternsMatchAlikeEverywhere(t *testing.T) {
	rclonetest.OnEach(t, func(t *testing.T, s rclonetest.Server) {
		for _, name := range []string{
			"in/b.csv", "in/a.csv", "in/a1.csv", "in/a[1].csv", "in/c.tsv", "in/.a.csv", "in/é %41+#.csv", "in/sub/d.csv", "in/sub/deep/e.csv", "in/.hidden/f.csv", "in-2/g.csv",
		} {
			s.Put(t, name, name)
		}
		c := clientOf(t, s)
		for pattern, want := range map[string]string{
			"in/*.csv":       "in/a.csv|in/a1.csv|in/a[1].csv|in/b.csv|in/é %41+#.csv",
			"in/a[1].csv":    "in/a[1].csv",
			"in/?.{csv,tsv}": "in/a.csv|in/b.csv|in/c.tsv",
			"in/.*.csv":      "in/.a.csv",
			"in/**/[d-f].*":  "in/sub/d.csv|in/sub/deep/e.csv",
			"in*/g.csv":      "in-2/g.csv",
			"in/s*":          "in/sub",
			"in":             "in",
			"in/a.csv/*":     "", "none/*.csv": "", "in/none.csv": "", "in/[": "",
		} {
			files, err := c.Match(t.Context(), s.URL+"/"+pattern)
			require.NoError(t, err, pattern)
			var names []string
			for _, file := range files {
				name := strings.TrimPrefix(file.Path, s.URL+"/")
				if names = append(names, name); !file.IsFolder {
					var content strings.Builder
					require.NoError(t, c.Read(t.Context(), file, &content), "a listing and a look give the same version")
					assert.Equal(t, name, content.String())
				}
			}
			assert.Equal(t, want, strings.Join(names, "|"), pattern)
		}
		_, err := c.Find(t.Context(), Selection{Name: s.URL + "/in/s*"})
		assert.ErrorContains(t, err, "no file matches "+s.URL+"/in/s*")
		_, err = c.Find(t.Context(), Selection{Name: s.URL + "/in"})
		assert.ErrorContains(t, err, "is a folder")
		_, err = c.Find(t.Context(), Selection{Name: s.URL + "/in/none.csv"})
		assert.ErrorIs(t, err, fs.ErrNotExist)
	})
}

func TestARelativePatternStartsInAFolderWhoseNameIsNoPattern(t *testing.T) {
	s := rclonetest.Server{Dir: t.TempDir()}
	s.Put(t, "x[1]/a.csv", "")
	s.Put(t, "x1/b.csv", "")
	c := Client{Dir: s.Dir + "/x[1]"}
	for pattern, want := range map[string]string{"*.csv": "/x[1]/a.csv", "./*.csv": "/x[1]/a.csv", "../x1/*.csv": "/x1/b.csv"} {
		files, err := c.Find(t.Context(), Selection{Name: pattern})
		require.NoError(t, err)
		require.Len(t, files, 1)
		assert.Equal(t, s.Dir+want, files[0].Path)
	}
}

func TestATargetAppearsWholeOrNotAtAll(t *testing.T) {
	rclonetest.OnEach(t, func(t *testing.T, s rclonetest.Server) {
		c, name, large := clientOf(t, s), s.URL+"/out/new/a.csv", strings.Repeat("x", 3<<20)
		for _, content := range []string{"", "old"} {
			written, err := c.Write(t.Context(), name, text(content))
			require.NoError(t, err)
			require.Equal(t, name, written)
			require.Equal(t, map[string]string{"out/new/a.csv": content}, s.Files(t))
		}
		for _, broken := range []error{errors.New("broken"), io.EOF} {
			_, err := c.Write(t.Context(), name, func(w io.Writer) error {
				assert.NoError(t, text(large)(w))
				assert.Equal(t, "old", s.Files(t)["out/new/a.csv"])
				return broken
			})
			require.Equal(t, broken, err)
			require.Equal(t, map[string]string{"out/new/a.csv": "old"}, s.Files(t))
		}
	})
}

func TestAFileThatChangesWhileItIsFetchedIsRefused(t *testing.T) {
	s := rclonetest.SFTP(t).Server
	c, large := clientOf(t, s), strings.Repeat("x", 1<<20)
	file, err := c.Stat(t.Context(), s.Put(t, "a.csv", large))
	require.NoError(t, err)
	s.After(100_000, func() bool { s.Put(t, "a.csv", large+"more"); return false })
	require.ErrorIs(t, c.Read(t.Context(), file, io.Discard), ErrChanged)
}

func TestNamesAndConnectionsAreChecked(t *testing.T) {
	keys, password := Connection{AccessKeyID: "a", SecretAccessKey: "hunter2"}, Connection{Password: "hunter2"}
	for _, test := range []struct {
		name  string
		c     Connection
		fault string
	}{
		{"a.csv", Connection{}, ""}, {"s3://b/a.csv", Connection{}, ""}, {"S3://b/a.csv", keys, ""},
		{"sftp://me@corp.test@[::1]:22/~/a", password, ""}, {"${{ params.x }}/a", password, ""}, {"sftp://${{ params.x }}/a", password, ""},
		{"a.csv", password, "is only for a file that starts with"},
		{"s3:/b/a.csv", keys, "must be a path, or start with"},
		{"s3://a:hunter2@b/a.csv", Connection{}, "must be written s3://bucket/key"},
		{"s3://b/${{ run.date }}", password, "has keys for SFTP"},
		{"s3://b/a", Connection{AccessKeyID: "a"}, "needs both"},
		{"s3://b/a", Connection{Endpoint: "https://s3.test"}, "the worker's own credentials go only to its own endpoint"},
		{"s3://b/a", Connection{Endpoint: "s3.test", Anonymous: true}, "must be a URL"},
		{"sftp://me:hunter2@host/a", password, "cannot hold a password"},
		{"sftp://me:hunter2/x@host/a", password, "must be written sftp://user@host"},
		{"sftp://host/a", password, "must be written sftp://user@host"},
		{"sftp://me@host/a", Connection{}, "needs password or private_key"},
		{"sftp://me@host/a", Connection{Password: "hunter2", HostKey: "false"}, "must be a fingerprint"},
	} {
		said := ""
		for _, fault := range test.c.Check("file", test.name) {
			said += fault.Message
		}
		assert.Contains(t, said, test.fault, test.name)
		assert.Equal(t, test.fault == "", said == "", "%s: %s", test.name, said)
		assert.NotContains(t, said, "hunter2")
	}
}

func FuzzANameSurvivesBeingWrittenOut(f *testing.F) {
	for _, name := range []string{"a", "s3://b", "s3://b//a", "sftp://u@h", "sftp://u@h/~", "sftp://u@h:2/~/a", "sftp://u@h/~a", "sftp://u@h//~/a"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if a, err := parse(name); err == nil {
			again, err := parse(a.String())
			require.NoError(t, err)
			require.Equal(t, a, again)
		}
	})
}
