package storage

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// Open reads the contents of regular files, one after another. A read fails, rather than give the end of a file that is damaged.
// Content that storage has lost or damaged is a model.ErrNotFound: from Open if it is the first file's, and from a read otherwise.
func (s *Storage) Open(ctx context.Context, files ...manifest.File) (io.ReadCloser, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	contents, err := s.store.Read(ctx).Contents(files)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &reader{storage: s, ctx: ctx, cancel: cancel, files: files, contents: contents}
	r.joined = manifest.Join(files, r.openNext)
	buffered := bufio.NewReader(r)
	if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, r.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{buffered, r}, nil
}

// A reader has the next few small files on their way while it gives one.
type reader struct {
	storage  *Storage
	ctx      context.Context
	cancel   context.CancelFunc
	contents map[string]store.Content
	joined   io.ReadCloser

	current manifest.File
	files   []manifest.File // Those that are not in ahead yet.
	ahead   []chan fetched  // Nil for a file that is not small.
}

type fetched struct {
	content []byte
	err     error
}

func (r *reader) openNext(f manifest.File) (io.ReadCloser, error) {
	for ; len(r.ahead) < smallAtOnce && len(r.files) > 0; r.files = r.files[1:] {
		var result chan fetched
		if next := r.files[0]; next.Size <= smallFile {
			result = make(chan fetched, 1)
			go func() {
				var content bytes.Buffer
				err := r.storage.copy(r.ctx, &content, next, r.contents[next.Hash].Object)
				result <- fetched{content.Bytes(), err}
			}()
		}
		r.ahead = append(r.ahead, result)
	}
	result, content := r.ahead[0], r.contents[f.Hash]
	if r.current, r.ahead = f, r.ahead[1:]; !content.Stored {
		if err := r.storage.recheck(r.ctx, f, content); err != nil {
			return nil, err
		}
	}
	if result == nil {
		return r.storage.backend.open(r.ctx, content.Object)
	}
	small := <-result
	return io.NopCloser(bytes.NewReader(small.content)), small.err
}

// Read notes a loss, so that the next to ask is told at once, and the next apply sends the content again.
func (r *reader) Read(p []byte) (int, error) {
	n, err := r.joined.Read(p)
	switch content := r.contents[r.current.Hash]; {
	case err == nil || err == io.EOF:
		return n, err
	case !isLoss(err):
		return n, fmt.Errorf("read %s from %s: %w", r.current.Path, r.storage.backend, err)
	case content.Stored:
		if err := r.storage.store.Update(r.ctx, func(tx *store.Tx) error { return tx.MarkMissing([]string{content.Object}) }); err != nil {
			return n, err
		}
	}
	if errors.Is(err, manifest.ErrCutShort) && r.contents[r.current.Hash].Stored { // It may be the network, so it is worth another try.
		return n, fmt.Errorf("read from %s: %w", r.storage.backend, err)
	}
	return n, model.Refuse(model.ErrNotFound, "the content of %s is missing from the server's storage, or damaged there", r.current.Path)
}

func (r *reader) Close() error {
	r.cancel()
	return r.joined.Close()
}

func isLoss(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, manifest.ErrMismatch) || errors.Is(err, manifest.ErrCutShort)
}

// recheck reads all of an object that was found wanting before, since someone may have put it right.
func (s *Storage) recheck(ctx context.Context, f manifest.File, content store.Content) error {
	if err := s.copy(ctx, io.Discard, f, content.Object); err != nil {
		return err
	}
	return s.markStored(ctx, store.Content{Object: content.Object, Size: f.Size})
}

func (s *Storage) copy(ctx context.Context, to io.Writer, f manifest.File, object string) error {
	if object == "" {
		return fs.ErrNotExist
	}
	content, err := s.backend.open(ctx, object)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	_, err = io.Copy(to, f.Verified(content))
	return err
}
