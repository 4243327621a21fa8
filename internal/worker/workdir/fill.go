package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/rota/rota/internal/manifest"
)

// Fetch gets the contents of regular files, and calls take with each. It may call it again for one that it could not read to its end.
type Fetch func(ctx context.Context, files []manifest.File, take func(manifest.File, io.Reader) error) error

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
