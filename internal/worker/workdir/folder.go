package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rota/rota/internal/manifest"
)

// Folder is where an attempt runs. It belongs to one goroutine at a time.
type Folder struct {
	Path string

	home      *home
	projectID string
	plan      Plan
	// files and dirs are what has been put in it, each with its stamp from then. The root is the folder ".".
	files  map[string]laid
	dirs   map[string]stamp
	newest int64 // Of those stamps, or 0 once the clock has passed it.
	trash  []string

	// The pool's.
	ready     chan struct{}
	idleSince time.Time
	size      int64
	count     int
	brief     bool // It holds files of a run.
}

type laid struct {
	manifest.File
	stamp
}

func newFolder(h *home, plan Plan) *Folder {
	f := &Folder{Path: h.newPath("step"), home: h, projectID: plan.ProjectID, plan: plan, files: map[string]laid{}, dirs: map[string]stamp{}, ready: make(chan struct{})}
	close(f.ready)
	return f
}

func (f *Folder) isReady() bool {
	select {
	case <-f.ready:
		return true
	default:
		return false
	}
}

func (f *Folder) at(name string) string {
	if name == "." {
		return f.Path
	}
	return f.Path + "/" + name
}

// rename takes the folder away from whatever remembers its path.
func (f *Folder) rename() error {
	next := f.home.newPath("step")
	if err := os.Rename(f.Path, next); err != nil && len(f.dirs) > 0 {
		return err
	}
	f.Path = next
	return nil
}

// sync makes the folder hold the files, and nothing else.
func (f *Folder) sync(ctx context.Context, files manifest.Manifest, fetch Fetch) error {
	missing, err := f.layOut(ctx, files, func(string) bool { return true })
	if err != nil {
		return fmt.Errorf("make the step's folder: %w", err)
	}
	if err := f.fetch(ctx, missing, fetch); err != nil {
		return err
	}
	return f.settle()
}

// restore does ahead what would take sync longest, for a folder that is to be idle. It needs no server,
// and leaves the files of folders that have not changed for sync to check.
func (f *Folder) restore(ctx context.Context, files manifest.Manifest) error {
	err := f.rename()
	if err == nil {
		_, err = f.layOut(ctx, files, func(name string) bool { return f.dirs[parentOf(name)].changed == 0 })
	}
	if err != nil {
		return err
	}
	return f.settle()
}

// layOut removes all that is not wanted, and those of the suspect files that have changed. It returns what the cache cannot replace.
func (f *Folder) layOut(ctx context.Context, files manifest.Manifest, suspect func(string) bool) (missing []manifest.File, err error) {
	if err := f.clear(files); err != nil {
		return nil, err
	}
	root, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	within := int(root.Fd())
	for _, file := range files {
		had, known := f.files[file.Path]
		if file.Dir || known && !suspect(file.Path) {
			continue
		}
		if known {
			if now, err := stampIn(within, file.Path); err == nil && now == had.stamp {
				continue
			}
			if err := f.throwOut(file.Path); err != nil {
				return nil, err
			}
		}
		missing = append(missing, file)
	}
	return f.fill(ctx, missing)
}

// clear makes the folders that the files need, and removes from them all that is not wanted.
func (f *Folder) clear(files manifest.Manifest) error {
	dirs := foldersOf(files)
	for name := range f.dirs {
		if _, wanted := slices.BinarySearchFunc(dirs, name, rootFirst); !wanted {
			f.forget(name)
		}
	}
	for name, had := range f.files {
		if file, _ := files.Find(name); file != had.File {
			f.forget(name)
		}
	}
	for _, name := range dirs { // Each after the one that it is in, so no path leads through a link.
		if err := f.clearFolder(name); err != nil {
			return err
		}
	}
	return nil
}

// foldersOf lists the root and all the folders that the files need, in the order of rootFirst.
func foldersOf(files manifest.Manifest) []string {
	dirs, seen := []string{"."}, map[string]bool{".": true}
	for _, file := range files {
		dir := file.Path
		if !file.Dir {
			dir = parentOf(dir)
		}
		for ; !seen[dir]; dir = parentOf(dir) {
			seen[dir], dirs = true, append(dirs, dir)
		}
	}
	slices.SortFunc(dirs, rootFirst)
	return dirs
}

func rootFirst(a, b string) int {
	blank := func(name string) string {
		if name == "." {
			return ""
		}
		return name
	}
	return strings.Compare(blank(a), blank(b))
}

// parentOf is path.Dir for a path that is known to be clean.
func parentOf(name string) string {
	if slash := strings.LastIndexByte(name, '/'); slash >= 0 {
		return name[:slash]
	}
	return "."
}

// forget makes a name a stranger, which the next look at its folder removes.
func (f *Folder) forget(name string) {
	delete(f.files, name)
	delete(f.dirs, name)
	f.touch(parentOf(name))
}

// touch notes that a folder's list of names has to be looked at, and stamped, again.
func (f *Folder) touch(dir string) {
	if had, known := f.dirs[dir]; known {
		f.dirs[dir] = stamp{identity: had.identity}
	}
}

func (f *Folder) unchanged(name string) bool {
	had, known := f.files[name]
	if !known {
		return false
	}
	now, err := stampOf(f.at(name))
	return err == nil && now == had.stamp
}

func (f *Folder) clearFolder(name string) error {
	had, known := f.dirs[name]
	now, err := stampOf(f.at(name))
	switch {
	case err == nil && known && now == had:
		return nil
	case err != nil || !known || now.identity != had.identity:
		return f.makeFolder(name)
	}
	f.touch(name)
	dir, err := os.Open(f.at(name))
	if err != nil {
		return err
	}
	names, err := dir.Readdirnames(-1)
	if err = errors.Join(err, dir.Close()); err != nil {
		return err
	}
	for _, entry := range names {
		entry = path.Join(name, entry)
		_, isFile := f.files[entry]
		if _, isDir := f.dirs[entry]; !isFile && !isDir {
			err = errors.Join(err, f.throwOut(entry))
		}
	}
	return err
}

func (f *Folder) makeFolder(name string) error {
	if err := f.throwOut(name); err != nil {
		return err
	}
	if err := os.Mkdir(f.at(name), 0o777); err != nil {
		return err
	}
	made, err := stampOf(f.at(name))
	f.dirs[name] = stamp{identity: made.identity}
	return err
}

// throwOut moves whatever is at a path aside, since deleting may take long.
func (f *Folder) throwOut(name string) error {
	f.forget(name)
	aside := f.home.newPath("trash")
	err := os.Rename(f.at(name), aside)
	if err == nil {
		f.trash = append(f.trash, aside)
	} else if !errors.Is(err, fs.ErrNotExist) { // A folder that is read-only cannot be moved.
		removeAll(f.at(name))
		if _, still := os.Lstat(f.at(name)); still == nil {
			return err
		}
	}
	return nil
}

func (f *Folder) takeTrash() (trash []string) {
	trash, f.trash = f.trash, nil
	return trash
}
