package workdir

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/manifest"
)

// source is what a server would have.
type source struct {
	contents map[string]string
	fetched  atomic.Int64
}

func (s *source) manifest(pairs ...string) (m manifest.Manifest) {
	if s.contents == nil {
		s.contents = map[string]string{}
	}
	for i := 0; i < len(pairs); i += 2 {
		file, _ := manifest.Describe(pairs[i], 0o750, strings.NewReader(pairs[i+1]))
		m, s.contents[file.Hash] = append(m, file), pairs[i+1]
	}
	m.Sort()
	return m
}

func (s *source) fetch(_ context.Context, files []manifest.File, take func(manifest.File, io.Reader) error) (err error) {
	for i := 0; i < len(files) && err == nil; i++ {
		s.fetched.Add(1)
		err = take(files[i], strings.NewReader(s.contents[files[i].Hash]))
	}
	return err
}

func newPool(t testing.TB, cacheSize int64) *Pool {
	pool := NewPool(t.TempDir(), cacheSize)
	t.Cleanup(pool.Close)
	return pool
}

// scan describes a folder as a manifest would.
func scan(t *testing.T, root string) (m manifest.Manifest) {
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		name, _ := filepath.Rel(root, path)
		info, _ := entry.Info()
		if target, err := os.Readlink(path); err == nil {
			m = append(m, manifest.File{Path: name, Link: target})
		} else if inside, _ := os.ReadDir(path); !entry.IsDir() {
			content, _ := os.ReadFile(path)
			file, _ := manifest.Describe(name, info.Mode(), strings.NewReader(string(content)))
			m = append(m, file)
		} else if len(inside) == 0 || info.Mode()&0o700 != 0o700 {
			m = append(m, manifest.File{Path: name, Dir: true})
		}
		return nil
	}))
	m.Sort()
	return m
}

func TestAFolderHoldsItsPlanWhateverTheLastAttemptDid(t *testing.T) {
	var s source
	project := append(s.manifest("-", "dash", "a/b/c", "one", "a/d", "two", "e", "", "f", "one"), manifest.File{Path: "link", Link: "a/d"})
	plans := []Plan{{ProjectID: "p", Project: project, Files: project}}
	for _, upstream := range []manifest.Manifest{s.manifest("a/d", "new", "g/h", "run"), append(s.manifest("g", "file"), manifest.File{Path: "i/j", Dir: true})} {
		files, err := project.Overlay(upstream, []string{"a/b/c"})
		require.NoError(t, err)
		plans = append(plans, Plan{"p", project, files, false}, Plan{"p", project, files, true})
	}
	outside := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "d"), []byte("not the step's"), 0o600))
	before := scan(t, outside)
	random, pool := rand.New(rand.NewPCG(3, 4)), newPool(t, DefaultCacheSize)
	names := []string{".", "a", "a/b", "a/b/c", "a/b/new", "a/d", "e", "f", "g", "g/h", "i/j/k", "link", "new"}
	for range 300 {
		plan := plans[random.IntN(len(plans))]
		folder, err := pool.Take(t.Context(), plan, s.fetch)
		require.NoError(t, err)
		require.Equal(t, plan.Files, scan(t, folder.Path))
		root, err := os.OpenRoot(folder.Path)
		require.NoError(t, err)
		for range random.IntN(4) {
			name, other := names[random.IntN(len(names))], names[random.IntN(len(names))]
			info, _ := root.Stat(name)
			switch random.IntN(7) { // Any of these may be impossible just now.
			case 0:
				if _ = root.WriteFile(name, []byte("bad"), 0o600); info != nil {
					_ = root.Chtimes(name, info.ModTime(), info.ModTime())
				}
			case 1:
				_ = root.RemoveAll(name)
			case 2:
				_ = root.Chmod(name, 0o500)
			case 3:
				_ = root.Rename(name, other)
			case 4:
				_, _ = root.RemoveAll(name), root.Symlink(outside, name)
			case 5:
				_, _ = root.RemoveAll(name), root.MkdirAll(name+"/more", 0o700)
			case 6:
				cached, _ := filepath.Glob(filepath.Join(folder.home.path, "content-*"))
				_ = os.WriteFile(cached[random.IntN(len(cached))], []byte("bad"), 0o600)
			}
		}
		require.NoError(t, root.Close())
		pool.Release(folder)
	}
	require.Equal(t, before, scan(t, outside))
}

func TestAttemptsThatStartTogetherFetchAProjectOnce(t *testing.T) {
	var s source
	project, pool := s.manifest("a", "1", "b", "2"), newPool(t, DefaultCacheSize)
	first, err := pool.Take(t.Context(), Plan{"p", project, project, false}, s.fetch)
	require.NoError(t, err)
	inode := first.files["a"].inode
	pool.Release(first)
	again, err := pool.Take(t.Context(), Plan{"p", project, project, false}, s.fetch)
	require.NoError(t, err)
	require.Equal(t, inode, again.files["a"].inode, "an unchanged file is not copied again")

	project = s.manifest("a", "1", "b", "3", "c", "4")
	var attempts sync.WaitGroup
	for range 8 {
		attempts.Go(func() {
			folder, err := pool.Take(t.Context(), Plan{"q", project, project, false}, s.fetch)
			require.NoError(t, err)
			require.Equal(t, project, scan(t, folder.Path))
		})
	}
	attempts.Wait()
	require.EqualValues(t, 4, s.fetched.Load())
}

func TestWhatAWorkerKeepsIsBounded(t *testing.T) {
	const limit = 64 << 10
	var s source
	pool := newPool(t, limit)
	for i := range 40 {
		project := s.manifest("small", fmt.Sprintf("%8000d", i), "large", fmt.Sprintf("%20000d", i))
		folder, err := pool.Take(t.Context(), Plan{fmt.Sprint(i), project, project, false}, s.fetch)
		require.NoError(t, err)
		pool.Release(folder)
	}
	pool.tidying.Wait()
	require.LessOrEqual(t, scan(t, pool.home.path).Size(), int64(2*limit))
}

func TestOnlyTheFoldersOfDeadProcessesAreRemoved(t *testing.T) {
	base := t.TempDir()
	live, err := homeIn(base)
	require.NoError(t, err)
	defer live.close()
	dead, err := homeIn(base)
	require.NoError(t, err)
	require.NoError(t, dead.lock.Close())
	require.NoError(t, os.Mkdir(filepath.Join(base, "someone's"), 0o700))
	NewPool(base, 0).Close()
	require.NoDirExists(t, dead.path)
	require.DirExists(t, live.path)
	require.DirExists(t, filepath.Join(base, "someone's"))
}

func TestAProductIsWhatTheStepChanged(t *testing.T) {
	var s source
	given := s.manifest("in/a.csv", "a", "in/b.csv", "b", "in/c.csv", "c", "lib.py", "lib", "part-00007.csv", "earlier", "unlisted", "u")
	folder, err := newPool(t, DefaultCacheSize).Take(t.Context(), Plan{Files: given}, s.fetch)
	require.NoError(t, err)
	t.Chdir(folder.Path)
	for _, err := range []error{
		os.WriteFile("in/a.csv", []byte("a"), 0), os.Remove("in/b.csv"), os.Remove("unlisted"), os.Symlink("../lib.py", "in/link"),
		os.WriteFile("part.csv", nil, 0o600), os.MkdirAll("out/empty", 0o700), os.WriteFile("out/.hidden.py", nil, 0o600),
	} {
		require.NoError(t, err)
	}
	products := []manifest.Product{{Path: "in"}, {Path: "**/*.py", Pattern: true}, {Path: "out/e*", Pattern: true}, {Path: "part.csv", Shared: true}, {Path: "no/*", Pattern: true}}
	produced, err := folder.Collect(t.Context(), products, 0, nil)
	require.NoError(t, err)
	var paths []string
	for _, file := range produced.Files {
		paths = append(paths, fmt.Sprint(file.Path, " ", file.Size))
	}
	require.Equal(t, []string{"in/a.csv 1", "in/link 3", "out/.hidden.py 0", "out/empty 0", "part-00000.csv 0"}, paths)
	require.Equal(t, []string{"in/b.csv", "part-00007.csv"}, produced.Removed)
	require.Contains(t, produced.Notes, "the step made no file that matches no/*")

	_, err = folder.Collect(t.Context(), []manifest.Product{{Path: "lib.py"}}, 0, []string{"lib.py"})
	require.NoError(t, err, "a handler, such as sql's, may find nothing to change in the file that it writes")
}

func BenchmarkAnUnchangedProject(b *testing.B) {
	var s source
	var pairs []string
	for i := range 2000 {
		pairs = append(pairs, fmt.Sprintf("lib/part%d/package%d/file%d.py", i%10, i%200, i), fmt.Sprintf("%4000d", i))
	}
	project, pool := s.manifest(pairs...), newPool(b, DefaultCacheSize)
	use := func() {
		folder, err := pool.Take(b.Context(), Plan{"p", project, project, false}, s.fetch)
		require.NoError(b, err)
		pool.Release(folder)
		pool.tidying.Wait()
	}
	for use(); b.Loop(); {
		use()
	}
}
