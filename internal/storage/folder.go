package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rota/rota/internal/store/datadir"
)

// drafts is the folder of objects that are being written.
const drafts = "drafts"

type folder struct {
	dir       string
	ephemeral bool
	// room refuses a file that would fill the disk, which the database shares. It may be nil.
	room func(size int64) error
}

func (f folder) String() string { return f.dir }

func (f folder) put(_ context.Context, object string, size int64, content io.Reader) error {
	if f.room != nil {
		if err := f.room(size); err != nil {
			return err
		}
	}
	path := filepath.Join(f.dir, object)
	if err := errors.Join(f.mkdir(filepath.Join(f.dir, drafts)), f.mkdir(filepath.Dir(path))); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Join(f.dir, drafts), "")
	if err != nil {
		return err
	}
	if _, err = io.Copy(draft, content); err == nil && !f.ephemeral {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return f.sync(filepath.Dir(path))
}

func (f folder) mkdir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return errors.Join(f.sync(f.dir), f.sync(filepath.Dir(f.dir)))
}

func (f folder) sync(dir string) error {
	if f.ephemeral {
		return nil
	}
	return datadir.Dir(dir).Sync()
}

func (f folder) open(_ context.Context, object string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(f.dir, object))
}

func (f folder) delete(_ context.Context, object string) error {
	if err := os.Remove(filepath.Join(f.dir, object)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
