package ops

import (
	"context"
	"io"
	"path"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/runs/runfiles"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/server/bodies"
)

// RunFiles lists what a run's steps have produced.
func (o Ops) RunFiles(ctx context.Context, id string, page protocol.FilePage) ([]model.RunFile, error) {
	r := o.s.Store.Read(ctx)
	if _, err := o.specOfRun(r, id, page.Step); err != nil {
		return nil, err
	}
	return r.RunFiles(id, store.FileSearch{All: page.All, Within: cleanPath(page.Path), Step: page.Step, Part: page.Part, Offset: page.Offset, Limit: limit(page.Limit, 1000, 10_000)})
}

// OpenRunFile reads one of them. Of several at one path, it is the one that a step after them all would get.
func (o Ops) OpenRunFile(ctx context.Context, id string, filter protocol.FileFilter) (file model.RunFile, content io.ReadCloser, err error) {
	r := o.s.Store.Read(ctx)
	spec, err := o.specOfRun(r, id, filter.Step)
	if err != nil {
		return file, nil, err
	}
	search := store.FileSearch{Path: cleanPath(filter.Path), Step: filter.Step, Part: filter.Part, Limit: runfiles.MaxReceived}
	if search.Path == "" {
		return file, nil, model.Refuse(model.ErrInvalid, "give the path of a file")
	}
	rivals, err := r.RunFiles(id, search)
	if err != nil {
		return file, nil, err
	}
	if len(rivals) == 0 {
		return file, nil, model.Refuse(model.ErrNotFound, "run %s has no file %q", id, filter.Path)
	}
	if file, err = runfiles.Newest(spec, rivals); err != nil {
		return file, nil, model.Refuse(model.ErrConflict, "%v: name the step whose file you want", err)
	}
	content, err = o.s.Storage.Open(ctx, file.File())
	return file, content, err
}

func (o Ops) specOfRun(r *store.Reader, id, step string) (*dag.Spec, error) {
	run, err := o.run(r, model.RoleViewer, id)
	if err != nil {
		return nil, err
	}
	version, err := o.s.Catalog.Version(r, run.VersionID)
	if err != nil {
		return nil, err
	}
	if step == "" || version.DAG.Step(step) != nil {
		return version.DAG, nil
	}
	_, ran, err := r.Step(id, step) // On the version that the run had before a retry.
	if err == nil && !ran {
		err = model.Refuse(model.ErrNotFound, "run %s has no step %q", id, step)
	}
	return version.DAG, err
}

func cleanPath(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

// ListFiles, FetchFiles and StoreFiles are a worker's calls for the folder of an attempt that it has claimed.
func (o Ops) ListFiles(ctx context.Context, request model.ListRequest) (model.FileList, error) {
	if err := o.mayWork(request.Ticket.Group); err != nil {
		return model.FileList{}, err
	}
	return o.s.RunFiles.List(ctx, request)
}

// FetchFiles reads contents from those lists.
func (o Ops) FetchFiles(ctx context.Context, request model.FetchRequest) (io.ReadCloser, error) {
	if err := o.mayWork(request.Ticket.Group); err != nil {
		return nil, err
	}
	return o.s.RunFiles.Fetch(ctx, request)
}

// StoreFiles takes a model.StoreRequest, and the contents after it.
func (o Ops) StoreFiles(ctx context.Context, body io.Reader) error {
	if o.Caller.Role != model.RoleWorker { // Before a long list is read.
		return o.mayWork("GROUP")
	}
	var request model.StoreRequest
	contents, err := bodies.ReadHead(ctx, body, &request)
	if err != nil {
		return err
	}
	if err := o.mayWork(request.Ticket.Group); err != nil {
		return err
	}
	return o.s.RunFiles.Store(ctx, request, contents)
}
