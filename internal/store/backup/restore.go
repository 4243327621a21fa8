package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/datadir"
)

// contents is what a restore puts in place. The store comes last: until it is there, the folder holds no server's data.
var contents = []string{datadir.Restored, datadir.Key, datadir.AdminToken, datadir.Temporal, datadir.Database}

// Restore unpacks an archive into a data folder whose server is not running. If the folder holds data, it refuses,
// unless it is given the name of a folder within it to which that data may be moved.
func Restore(ctx context.Context, archive string, data datadir.Dir, setAside string) (movedAside bool, err error) {
	unlock, err := data.Lock()
	if err != nil {
		return false, err
	}
	defer unlock()
	present := slices.DeleteFunc(append([]string{datadir.Cluster, datadir.Database + "-wal", datadir.Database + "-shm"}, contents...),
		func(name string) bool { return !data.Has(name) })
	if len(present) > 0 && setAside == "" {
		return false, fmt.Errorf("%s already holds a server's data; restore into a new folder with --data, or add --force to move that data aside", data)
	}
	stage, remove, err := newStage(string(data), restoreStage)
	if err != nil {
		return false, err
	}
	defer remove()
	staged := datadir.Dir(stage)
	if err := unpack(archive, staged); err != nil {
		return false, fmt.Errorf("%s is not a whole backup of Rota: %w", archive, err)
	}
	if err := errors.Join(check(ctx, staged), staged.Write(datadir.Restored, archive)); err != nil {
		return false, err
	}

	restored := contents
	if staged.Has(datadir.Files) { // An archive that has none, such as the copy before an upgrade, goes with those that are there.
		if restored = append([]string{datadir.Files}, contents...); data.Has(datadir.Files) && setAside == "" {
			return false, fmt.Errorf("%s already holds files; restore into a new folder with --data, or add --force to move them aside", data)
		} else if data.Has(datadir.Files) {
			present = append(present, datadir.Files)
		}
	}
	if len(present) > 0 {
		if err := os.Mkdir(data.Path(setAside), 0o700); err != nil {
			return false, err
		}
		if err := move(present, data, datadir.Dir(data.Path(setAside))); err != nil {
			return true, err
		}
	}
	return len(present) > 0, move(restored, staged, data)
}

func move(names []string, from, to datadir.Dir) error {
	for _, name := range names {
		if err := os.Rename(from.Path(name), to.Path(name)); err != nil {
			return err
		}
	}
	return to.Sync()
}

// unpack takes only the names that a backup has, so an archive cannot write anywhere else.
func unpack(archive string, into datadir.Dir) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	plain, err := gzip.NewReader(file)
	if err == nil {
		err = os.Mkdir(into.Path(datadir.Temporal), 0o700)
	}
	if err != nil {
		return err
	}
	wanted := append(databases(), datadir.Key, datadir.AdminToken)
	for reader := tar.NewReader(plain); err == nil; {
		var header *tar.Header
		if header, err = reader.Next(); err == nil && slices.Contains(wanted, header.Name) {
			err = save(reader, into.Path(header.Name))
		} else if err == nil && storedFile.MatchString(header.Name) {
			err = saveFile(reader, into, header.Name)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if _, err := io.Copy(io.Discard, plain); err != nil { // The checksum is at the very end.
		return err
	}
	if i := slices.IndexFunc(wanted, func(name string) bool { return !into.Has(name) }); i >= 0 {
		return fmt.Errorf("%s: %w", wanted[i], fs.ErrNotExist)
	}
	return errors.Join(datadir.Dir(into.Path(datadir.Temporal)).Sync(), syncFiles(into))
}

func save(from io.Reader, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Sync(), file.Close())
}

func check(ctx context.Context, staged datadir.Dir) error {
	for _, name := range databases() {
		if err := store.CheckIntegrity(ctx, staged.Path(name)); err != nil {
			return err
		}
	}
	_, err := isOutdated(ctx, staged)
	return err
}
