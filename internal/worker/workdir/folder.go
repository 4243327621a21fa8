package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rota/rota/internal/manifest"
)

// Fetch gets the contents of regular files, and calls take with each. It may call it again for one that it could not read to its end.
type Fetch func(ctx context.Context, files []manifest.File, take func(manifest.File, io.Reader) error) error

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
	missing, err := f.clear(files)
	if err == nil {
		missing, err = f.fill(ctx, missing)
	}
	if err != nil {
		return fmt.Errorf("make the step's folder: %w", err)
	}
	if err := f.fetch(ctx, missing, fetch); err != nil {
		return err
	}
	return f.settle()
}

// restore is as much of sync as needs no server, for a folder that is to be idle.
func (f *Folder) restore(ctx context.Context, files manifest.Manifest) error {
	if err := f.rename(); err != nil {
		return err
	}
	return f.sync(ctx, files, func(context.Context, []manifest.File, func(manifest.File, io.Reader) error) error { return nil })
}

// clear removes all that is not wanted or has changed, makes the folders, and returns the files that are missing then.
func (f *Folder) clear(files manifest.Manifest) (missing []manifest.File, err error) {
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
			return nil, err
		}
	}
	for _, file := range files {
		if file.Dir || f.unchanged(file.Path) {
			continue
		}
		if _, had := f.files[file.Path]; had {
			if err := f.throwOut(file.Path); err != nil {
				return nil, err
			}
		}
		missing = append(missing, file)
	}
	return missing, nil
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

// fill puts in the files that need no server, and returns the others.
func (f *Folder) fill(ctx context.Context, files []manifest.File) (missing []manifest.File, err error) {
	for _, file := range files {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if file.Size == 0 {
			if err := f.put(file, strings.NewReader("")); err != nil {
				return nil, err
			}
		} else if content := f.home.cache.open(file); content == nil {
			missing = append(missing, file)
		} else if errors.Join(f.put(file, file.Verified(content)), content.Close()) != nil {
			f.home.cache.drop(file)
			missing = append(missing, file)
		}
	}
	return missing, nil
}

// fetch lets one of the attempts that start together get what they all lack.
func (f *Folder) fetch(ctx context.Context, files []manifest.File, fetch Fetch) (err error) {
	if i := slices.IndexFunc(files, f.home.cache.takes); i >= 0 {
		if done := f.home.cache.claim(ctx, files[i].Hash); done != nil {
			defer done()
		} else if files, err = f.fill(ctx, files); err != nil {
			return err
		}
	}
	if len(files) == 0 {
		return nil
	}
	return fetch(ctx, files, func(file manifest.File, content io.Reader) error {
		return f.home.cache.tee(file, content, func(content io.Reader) error { return f.put(file, content) })
	})
}

// put leaves nothing if it fails.
func (f *Folder) put(file manifest.File, content io.Reader) (err error) {
	f.touch(parentOf(file.Path))
	if file.Link != "" {
		err = os.Symlink(file.Link, f.at(file.Path))
	} else {
		err = write(f.at(file.Path), file.Mode, content)
	}
	if err != nil {
		return err
	}
	made, err := stampOf(f.at(file.Path))
	f.files[file.Path], f.newest = laid{file, made}, max(f.newest, made.changed)
	return err
}

func write(path string, mode fs.FileMode, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// settle stamps the folders whose lists have changed, and sees to it that any later change will show.
func (f *Folder) settle() error {
	for name, had := range f.dirs {
		if had.changed == 0 && name != "." { // The root is renamed, so it is always looked at.
			now, err := stampOf(f.at(name))
			if err != nil {
				return err
			}
			f.dirs[name], f.newest = now, max(f.newest, now.changed)
		}
	}
	if f.newest != 0 && !f.home.awaitTick(f.newest) {
		return fmt.Errorf("the clock of the file system at %s stands still, or has been set back", f.home.path)
	}
	// A process that was being started while a script was written holds it open, and running it would fail as "text file busy".
	syscall.ForkLock.RLock()
	f.newest = 0
	syscall.ForkLock.RUnlock()
	return nil
}
