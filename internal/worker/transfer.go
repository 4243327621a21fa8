package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
)

const (
	// A transfer is tried again if nothing has moved for stallAfter, and given up once it has been failing for giveUpAfter.
	stallAfter, giveUpAfter = 2 * time.Minute, 15 * time.Minute
	longestPause            = 15 * time.Second
)

// FileLink is a worker's way to the files of the attempts that it has claimed. Its errors are like those of Link.
type FileLink interface {
	List(ctx context.Context, request model.ListRequest) (model.FileList, error)
	Fetch(ctx context.Context, request model.FetchRequest) (io.ReadCloser, error)
	Store(ctx context.Context, request model.StoreRequest, contents io.Reader) error
}

// A transfer moves one attempt's files.
type transfer struct {
	link   FileLink
	ticket model.Ticket
	log    Recorder
}

// A localError is one of the worker's own disk, which asking the server again cannot mend.
type localError struct{ error }

func (e localError) Unwrap() error { return e.error }

var errStalled = fmt.Errorf("nothing has moved for %s", model.Span(stallAfter))

// persist repeats a call, which is to call moved whenever bytes have. It tells the log why it has to.
func (t transfer) persist(ctx context.Context, doing string, call func(ctx context.Context, moved func()) error) error {
	var failingSince time.Time
	for wait := retryPause; ; wait = min(2*wait, longestPause) {
		try, cancel := context.WithCancelCause(ctx)
		stall := time.AfterFunc(stallAfter, func() { cancel(errStalled) })
		err := call(try, func() { stall.Reset(stallAfter) })
		if stall.Stop(); err != nil && try.Err() != nil {
			err = context.Cause(try)
		}
		cancel(nil)
		switch {
		case err == nil:
			return nil
		case model.Refused(err) || errors.As(err, new(localError)) || !failingSince.IsZero() && time.Since(failingSince) > giveUpAfter:
			return fmt.Errorf("cannot %s: %w", doing, err)
		case failingSince.IsZero() && ctx.Err() == nil:
			failingSince = time.Now()
			_, _ = fmt.Fprintf(t.log, "rota: cannot %s; will keep trying for %s: %v\n", doing, model.Span(giveUpAfter), err)
		}
		if !pause(ctx, wait) {
			return fmt.Errorf("cannot %s: %w", doing, context.Cause(ctx))
		}
	}
}

func (t transfer) list(ctx context.Context, upstream bool) (list model.FileList, err error) {
	err = t.persist(ctx, "get the step's files", func(ctx context.Context, _ func()) (err error) {
		list, err = t.link.List(ctx, model.ListRequest{Ticket: t.ticket, Upstream: upstream})
		return err
	})
	return list, err
}

// fetch implements workdir.Fetch. After a break it carries on with the file that it was at.
func (t transfer) fetch(ctx context.Context, files []manifest.File, take func(manifest.File, io.Reader) error) error {
	return t.persist(ctx, "get the step's files", func(ctx context.Context, moved func()) error {
		for len(files) > 0 {
			taken, err := t.fetchSome(ctx, files[:min(len(files), model.MaxFetch)], moved, take)
			if files = files[taken:]; err != nil {
				return err
			}
		}
		return nil
	})
}

func (t transfer) fetchSome(ctx context.Context, files []manifest.File, moved func(), take func(manifest.File, io.Reader) error) (taken int, err error) {
	request := model.FetchRequest{Ticket: t.ticket}
	for _, file := range files {
		request.Hashes = append(request.Hashes, file.Hash)
	}
	stream, err := t.link.Fetch(ctx, request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = stream.Close() }()
	for i, file := range files {
		content := &watched{ctx: ctx, from: file.Verified(stream), moved: moved}
		if err := take(file, content); content.err != nil {
			return i, content.err
		} else if err != nil {
			return i, localError{err}
		}
	}
	return len(files), nil
}

func (t transfer) store(ctx context.Context, request model.StoreRequest, open func(manifest.File) (io.ReadCloser, error)) error {
	request.Ticket = t.ticket
	return t.persist(ctx, "store the step's files", func(ctx context.Context, moved func()) error {
		contents := manifest.Join(manifest.Contents(request.Files), open)
		defer func() { _ = contents.Close() }()
		source := &watched{ctx: ctx, from: contents, moved: moved}
		// A request may go on reading its body after it has returned, and the pipe keeps that from the files.
		body, feed := io.Pipe()
		fed := make(chan struct{})
		go func() {
			defer close(fed)
			_, err := io.CopyBuffer(feed, source, make([]byte, 256<<10))
			feed.CloseWithError(err)
		}()
		err := t.link.Store(ctx, request, body)
		_ = body.Close()
		if <-fed; source.err != nil {
			return localError{source.err}
		}
		return err
	})
}

// watched tells a failure to read from a failure to write, and stops when a context ends.
type watched struct {
	ctx   context.Context
	from  io.Reader
	moved func()
	err   error
}

func (w *watched) Read(p []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	n, err := w.from.Read(p)
	if w.moved(); err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}
