package dag_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
)

func TestFindListsDefinitionsAndNothingElse(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{
		"dags/b.yaml", "dags/sub/a.YML", "dags/..data/map.yaml", "dags/.git/c.yaml", "dags/.b.yaml",
		"dags/b.yaml~", "dags/#b.yaml#", "dags/~b.yaml", "dags/b.yaml.swp", "dags/notes.txt",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, nil, 0o600))
	}
	for link, target := range map[string]string{"dags/map.yaml": "..data/map.yaml", "dags/gone.yaml": "nowhere", "dags/loop.yaml": ".", "linked": "dags/sub"} {
		require.NoError(t, os.Symlink(target, link))
	}
	found, err := dag.Find("linked", "./dags", "dags/notes.txt", "./dags/b.yaml")
	require.NoError(t, err)
	require.Equal(t, []string{"dags/b.yaml", "dags/map.yaml", "dags/notes.txt", "linked/a.YML"}, found.Files)

	_, err = dag.Find("missing")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestFindFollowsLinksAndFindsNothingTwice(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"dags/real/a.yaml", "dags/..2027_01/team/b.yaml", "dags/..2027_01/c.yaml", "shared/d.yaml", "neighbour.yaml"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, nil, 0o600))
	}
	for link, target := range map[string]string{
		"dags/..data": "..2027_01", "dags/team": "..data/team", "dags/c.yaml": "..data/c.yaml", // As Kubernetes mounts a ConfigMap.
		"dags/alias": "real", "dags/a.yaml": "real/a.yaml", "dags/other-name.yaml": "real/a.yaml",
		"dags/one": "../shared", "dags/two": "../shared", "shared/back": "../dags",
		"dags/up": "..", "dags/real/up": "..", "dags/root": "/", "dags/self": "self", "dags/late": "/no/such/mount",
	} {
		require.NoError(t, os.Symlink(target, link))
	}
	found, err := dag.Find("dags")
	require.NoError(t, err)
	require.Equal(t, []string{"dags/c.yaml", "dags/one/d.yaml", "dags/other-name.yaml", "dags/real/a.yaml", "dags/team/b.yaml"}, found.Files)
	require.ElementsMatch(t, []string{"dags", "dags/one", "dags/real", "dags/team"}, found.Folders)
}

func TestReadFileStopsJustPastTheLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big.yaml")
	require.NoError(t, os.WriteFile(path, make([]byte, 3*dag.MaxFileSize), 0o600))
	source, err := dag.ReadFile(path)
	require.NoError(t, err)
	require.Len(t, source, dag.MaxFileSize+1)
}
