// Package files tests the folders of projects' steps, and the files that pass between them.
package files

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// write saves files in the user's project, by pairs of name and text, and returns its folder.
func write(u *rotatest.User, pairs ...string) string {
	u.Write("project/rota.yaml", "kind: project\nname: sales\n")
	for i := 0; i < len(pairs); i += 2 {
		u.Write("project/"+pairs[i], pairs[i+1])
	}
	return u.Path("project")
}

func apply(u *rotatest.User, pairs ...string) {
	u.T.Helper()
	u.Rota("apply", write(u, pairs...))
}

// run triggers a DAG, and expects the state that it ends in.
func run(u *rotatest.User, dag string, want model.State, args ...string) rotatest.Run {
	u.T.Helper()
	return u.Await(u.Rota(append([]string{"trigger", dag}, args...)...), want)
}

// worker starts one that has a disk of its own.
func worker(s *rotatest.Server, group, name string) *rotatest.Process {
	s.T.Helper()
	return s.Worker(group, name, "--scratch", s.Path("disk-"+name), "--dir", s.T.TempDir())
}

// listed gives a run's files as "path step".
func listed(u *rotatest.User, id string, args ...string) (lines []string) {
	u.T.Helper()
	for _, file := range rotatest.JSON[[]model.RunFile](u, append([]string{"files", id}, args...)...) {
		lines = append(lines, file.Path+" "+file.Label())
	}
	return lines
}

var objectName = regexp.MustCompile(`^[0-9a-f]{64}-\w+$`)

// objects lists the contents that storage in a folder holds.
func objects(t testing.TB, dir string) (paths []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && objectName.MatchString(entry.Name()) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}
