// Package storage keeps the contents of files by their hashes, in a folder or in S3. The store says which there are.
package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// A small file costs a sync or a round trip rather than bytes, so several pass through memory at once.
const (
	smallFile   = 256 << 10
	smallAtOnce = 16
)

// A backend holds objects. One that is missing is an fs.ErrNotExist.
type backend interface {
	// put makes the object appear whole and durably, or not at all.
	put(ctx context.Context, object string, size int64, content io.Reader) error
	open(ctx context.Context, object string) (io.ReadCloser, error)
	// Deleting nothing is no error.
	delete(ctx context.Context, object string) error
	fmt.Stringer
}

// Storage is safe for concurrent use. None of its methods may be called in a transaction.
type Storage struct {
	store   *store.Store
	backend backend // Nil in a cluster with no --storage.
	// location is the URL of S3, or empty for the data folder.
	location string
}

// InFolder returns storage in a folder, which is made when it is first needed.
func InFolder(db *store.Store, dir string) *Storage {
	return &Storage{store: db, backend: folder{dir: dir}}
}

// String says where the files are, for people.
func (s *Storage) String() string {
	if s.backend == nil {
		return "nowhere, so projects cannot be applied until every server has --storage s3://BUCKET/PREFIX"
	}
	return s.backend.String()
}

// Check refuses, in words for the user, if the server has nowhere to keep files.
func (s *Storage) Check() error {
	if s.backend == nil {
		return model.Refuse(model.ErrInvalid, "a cluster keeps the files of projects and steps in S3, and this one has none: "+
			"start every server with --storage s3://BUCKET/PREFIX")
	}
	return nil
}

// Missing gives one file for each content that has yet to be sent. What is there already stays for store.ContentHold at least.
func (s *Storage) Missing(ctx context.Context, files []manifest.File) ([]manifest.File, error) {
	contents, err := s.reserve(ctx, files)
	return slices.DeleteFunc(manifest.Contents(files), func(f manifest.File) bool { return contents[f.Hash].Stored }), err
}

func (s *Storage) reserve(ctx context.Context, files []manifest.File) (map[string]store.Content, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	sorted := manifest.Manifest(slices.Clone(files))
	sorted.Sort()
	if err := sorted.Check(); err != nil {
		return nil, model.Refuse(model.ErrInvalid, "%v", err)
	}
	return store.Get(ctx, s.store, func(tx *store.Tx) (map[string]store.Content, error) {
		if location, err := tx.Setting(locationSetting); err != nil || location != s.location {
			return nil, cmp.Or(err, fmt.Errorf("another server has since been started with --storage %s; restart this one with that too", location))
		}
		return tx.ReserveContents(files)
	})
}

// Put stores manifest.Contents(files), which the stream has one after another. It refuses content that does not match its hash.
// What it stores is deleted after store.ContentHold unless a manifest or a run has taken it.
func (s *Storage) Put(ctx context.Context, files []manifest.File, stream io.Reader) error {
	reserved, err := s.reserve(ctx, files)
	if err != nil {
		return err
	}
	files = manifest.Contents(files)
	written := make([]store.Content, len(files))
	for i, f := range files {
		written[i] = store.Content{Object: reserved[f.Hash].Object, Size: f.Size}
	}
	if err := s.write(ctx, files, written, stream); errors.Is(err, manifest.ErrMismatch) {
		return model.Refuse(model.ErrInvalid, "%v; did it change while it was sent?", err)
	} else if err != nil {
		return fmt.Errorf("store files in %s: %w", s.backend, err)
	}
	if err = s.markStored(ctx, written...); errors.Is(err, errDiscarded) {
		err = errors.Join(err, s.deleteUnrecorded(ctx, files, written))
	}
	return err
}

// errDiscarded is worth another try: the last run that had the same content was deleted just then.
var errDiscarded = errors.New("the content was deleted as unused while it was being sent")

// deleteUnrecorded removes objects that were written after the collector had been.
func (s *Storage) deleteUnrecorded(ctx context.Context, files []manifest.File, written []store.Content) error {
	recorded, err := s.store.Read(ctx).Contents(files)
	for i := 0; i < len(files) && err == nil; i++ {
		if object := written[i].Object; recorded[files[i].Hash].Object != object {
			err = s.backend.delete(ctx, object)
		}
	}
	return err
}

func (s *Storage) markStored(ctx context.Context, written ...store.Content) error {
	marked, err := store.Get(ctx, s.store, func(tx *store.Tx) (bool, error) { return tx.MarkStored(written) })
	if err == nil && !marked {
		err = errDiscarded
	}
	return err
}

func (s *Storage) write(ctx context.Context, files []manifest.File, contents []store.Content, stream io.Reader) (err error) {
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(smallAtOnce)
	for i := 0; i < len(files) && err == nil; i++ {
		content, object := files[i].Verified(stream), contents[i].Object
		if files[i].Size > smallFile {
			err = s.backend.put(ctx, object, files[i].Size, content)
			continue
		}
		var small []byte
		if small, err = io.ReadAll(content); err == nil {
			writers.Go(func() error { return s.backend.put(ctx, object, files[i].Size, bytes.NewReader(small)) })
			err = ctx.Err()
		}
	}
	return cmp.Or(writers.Wait(), err)
}
