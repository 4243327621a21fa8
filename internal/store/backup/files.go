package backup

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/rota/rota/internal/store/datadir"
)

// storedFile matches the names of the objects in a data folder's storage.
var storedFile = regexp.MustCompile(`^` + datadir.Files + `/[0-9a-f]{2}/[0-9a-f]{64}-\w+$`)

// addFiles comes after the copy of the store, so it finds all that the copy names.
func addFiles(ctx context.Context, data datadir.Dir, archive *tar.Writer) error {
	if !data.Has(datadir.Files) {
		return nil
	}
	return fs.WalkDir(os.DirFS(string(data)), datadir.Files, func(name string, _ fs.DirEntry, err error) error {
		if err = errors.Join(err, ctx.Err()); err != nil || !storedFile.MatchString(name) {
			return err
		}
		file, err := os.Open(data.Path(name))
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		defer context.AfterFunc(ctx, func() { _ = file.Close() })()
		info, err := file.Stat()
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()})
		}
		if err == nil {
			_, err = io.Copy(archive, file)
		}
		return err
	})
}

func saveFile(from io.Reader, into datadir.Dir, name string) error {
	if err := os.MkdirAll(filepath.Dir(into.Path(name)), 0o700); err != nil {
		return err
	}
	return save(from, into.Path(name))
}

func syncFiles(data datadir.Dir) error {
	if !data.Has(datadir.Files) {
		return nil
	}
	folders, err := os.ReadDir(data.Path(datadir.Files))
	for _, folder := range folders {
		err = errors.Join(err, datadir.Dir(filepath.Join(data.Path(datadir.Files), folder.Name())).Sync())
	}
	return errors.Join(err, datadir.Dir(data.Path(datadir.Files)).Sync())
}
