package worker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/rota/rota/internal/cache"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
	"github.com/rota/rota/internal/worker/workdir"
)

// A large upload takes memory in a server that keeps files in S3, so a worker makes few at once.
const largeUpload, largeAtOnce = 8 << 20, 4

// folders is what a worker keeps for the steps of projects.
type folders struct {
	pool      *workdir.Pool
	lists     *cache.Cache[string, model.FileList]
	uploading chan struct{}
}

func newFolders(scratch string) folders {
	return folders{workdir.NewPool(scratch, workdir.DefaultCacheSize), cache.New[string, model.FileList](32 << 20), make(chan struct{}, largeAtOnce)}
}

// inFolder runs the attempt of a project's step in a folder of its own, where it succeeds only once what it produced is stored.
// Any other attempt runs where its job says.
func (w *Worker) inFolder(ctx context.Context, ticket model.Ticket, a Attempt, run func(Attempt) (model.Outputs, error)) (outputs model.Outputs, err error) {
	if a.Files == nil {
		return run(a)
	}
	if !filepath.IsAbs(a.Dir) && !filepath.IsLocal(filepath.Join(".", a.Dir)) {
		return nil, Final(fmt.Errorf("dir: %s", Outside(a.Dir)))
	}
	written, err := WrittenInFolder(w.handlers[a.Handler], a.Job)
	if err != nil {
		return nil, Final(err)
	}
	t := transfer{w.Files, ticket, a.Recorder}
	plan, err := w.folders.plan(ctx, t, *a.Files)
	if err != nil {
		return nil, finalIfRefused(err)
	}
	folder, err := w.folders.pool.Take(ctx, plan, t.fetch)
	if err != nil {
		return nil, finalIfRefused(err)
	}
	outputs, err = runIn(folder.Path, a, run)
	if errors.Is(err, errAbandoned) || errors.Is(err, ErrLost) {
		w.folders.pool.Discard(folder)
		return outputs, err
	}
	defer w.folders.pool.Release(folder)
	if err != nil || len(a.Files.Produces) == 0 {
		return outputs, err
	}
	// The work is done, and must not be done again for want of a moment to store its files.
	patient, cancel := context.WithCancelCause(w.calls)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(abandonAfter, func() { cancel(context.Cause(ctx)) }) })()
	if err := w.folders.keep(patient, t, folder, a.Job, written); err != nil {
		return nil, Final(fmt.Errorf("produces: %w", err))
	}
	return outputs, nil
}

// finalIfRefused spares a step the retries that would meet the same files.
func finalIfRefused(err error) error {
	if model.Refused(err) {
		return Final(err)
	}
	return err
}

// plan asks the server only for the lists that the worker lacks.
func (f folders) plan(ctx context.Context, t transfer, files model.JobFiles) (workdir.Plan, error) {
	project, err := f.list(ctx, t, files.Project, nil)
	plan := workdir.Plan{ProjectID: files.Project, Project: project.Files, Files: project.Files, Repeats: files.Part != model.Whole}
	if err != nil || files.Upstream == "" {
		return plan, err
	}
	all, err := f.list(ctx, t, files.Upstream, &project)
	for _, note := range all.Notes {
		_, _ = fmt.Fprintln(t.log, "rota:", note)
	}
	plan.Files = all.Files
	return plan, err
}

// list gives the project's files or, if it is given those, them with what earlier steps left.
func (f folders) list(ctx context.Context, t transfer, name string, project *model.FileList) (model.FileList, error) {
	if list, known := f.lists.Get(name); known {
		return list, nil
	}
	list, err := t.list(ctx, project != nil)
	if err != nil {
		return list, err
	}
	if err = list.Files.CheckTree(); err == nil && project != nil {
		list.Files, err = project.Files.Overlay(list.Files, list.Removed)
	}
	if err != nil {
		return list, Final(fmt.Errorf("the files of the project and of earlier steps do not fit in one folder: %w", err))
	}
	f.lists.Add(name, list, list.Files.Bytes())
	return list, nil
}

func (f folders) keep(ctx context.Context, t transfer, folder *workdir.Folder, job model.Job, written []string) error {
	produced, err := folder.Collect(ctx, job.Files.Produces, job.Files.Part, written)
	if err != nil {
		return err
	}
	for _, note := range produced.Notes {
		_, _ = fmt.Fprintln(t.log, "rota:", note)
	}
	if len(produced.Files)+len(produced.Removed) == 0 {
		return nil
	}
	request := storeRequest(produced, mask.Of(job.Secrets...))
	size := produced.Files.Size()
	if size > largeUpload {
		select {
		case f.uploading <- struct{}{}:
			defer func() { <-f.uploading }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if err := t.store(ctx, request, produced.Open); err != nil {
		return err
	}
	produced.Cache()
	count := len(slices.DeleteFunc(slices.Clone(produced.Files), func(f manifest.File) bool { return f.Dir }))
	summary := fmt.Sprintf("produced %s, %s", english.Plural(count, "file", ""), humanize.IBytes(uint64(size)))
	if len(produced.Removed) > 0 {
		summary += fmt.Sprintf("; later steps do not get %d that it was given", len(produced.Removed))
	}
	_, _ = fmt.Fprintln(t.log, "rota:", summary)
	return nil
}

func storeRequest(produced *workdir.Produced, secrets mask.Mask) model.StoreRequest {
	request := model.StoreRequest{Files: produced.Files, Removed: produced.Removed, Masked: map[string]string{}}
	paths := slices.Clone(produced.Removed)
	for _, file := range produced.Files {
		paths = append(paths, file.Path)
	}
	for _, path := range paths {
		if masked := secrets.Text(path); masked != path {
			request.Masked[path] = masked
		}
	}
	return request
}
