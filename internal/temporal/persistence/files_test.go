package persistence

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSetUpResumesAfterACrash(t *testing.T) {
	files := Folder{Dir: t.TempDir()}
	require.NoError(t, files.Prepare())
	path := filepath.Join(files.Dir, VisibilityFile)
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.WriteFile(path+".new", []byte("half a database"), 0o600))

	require.NoError(t, files.Prepare())
	require.FileExists(t, path)
	require.NoFileExists(t, path+".new")
	require.NoError(t, files.Prepare())
}
