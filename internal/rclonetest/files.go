package rclonetest

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Put saves a file behind the server's back, and returns its URL.
func (s Server) Put(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(s.Dir, name)
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	assert.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	return s.URL + "/" + name
}

// Files gives the content of every file on the server, hidden or not, by its name.
func (s Server) Files(t testing.TB) map[string]string {
	t.Helper()
	files, dir := map[string]string{}, os.DirFS(s.Dir)
	require.NoError(t, fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(dir, name)
		files[name] = string(content)
		return err
	}))
	return files
}
