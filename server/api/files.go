package api

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/server/download"
	"github.com/rota/rota/server/ops"
)

type (
	filesInput struct {
		ID string `path:"id"`
		protocol.FilePage
	}
	fileInput struct {
		ID string `path:"id"`
		protocol.FileFilter
	}
)

func fileRoutes(a *api) {
	answer(a, operation("GET /runs/{id}/files", "List the files that a run's steps have produced"),
		func(ctx context.Context, o ops.Ops, in *filesInput) ([]model.RunFile, error) {
			return o.RunFiles(ctx, in.ID, in.FilePage)
		})
	stream(a, operation("GET /runs/{id}/file", "Download one of them"),
		func(ctx context.Context, o ops.Ops, in *fileInput) (func(http.ResponseWriter), error) {
			file, content, err := o.OpenRunFile(ctx, in.ID, in.FileFilter)
			return func(w http.ResponseWriter) {
				defer func() { _ = content.Close() }()
				download.Send(w, file.File(), content)
			}, err
		})

	answer(a, operation("POST /worker/files/list", "For workers: list the files that an attempt starts with"),
		func(ctx context.Context, o ops.Ops, in *with[model.ListRequest]) (model.FileList, error) {
			return o.ListFiles(ctx, in.Body)
		})
	stream(a, operation("POST /worker/files/fetch", "For workers: read their contents"),
		func(ctx context.Context, o ops.Ops, in *with[model.FetchRequest]) (func(http.ResponseWriter), error) {
			contents, err := o.FetchFiles(ctx, in.Body)
			return func(w http.ResponseWriter) {
				defer func() { _ = contents.Close() }()
				w.Header().Set("Content-Type", "application/octet-stream")
				_, _ = io.Copy(w, contents) // The worker asks again for what is cut short, and then hears why.
			}, err
		})
	store := operation("POST /worker/files/store", "For workers: send the files that an attempt has produced")
	store.MaxBodyBytes = -1
	act(a, store, func(ctx context.Context, o ops.Ops, in *withStream) error { return o.StoreFiles(ctx, in.body) })
}

// stream registers an operation that answers with bytes.
func stream[In any](a *api, op huma.Operation, call func(context.Context, ops.Ops, *In) (send func(http.ResponseWriter), err error)) {
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"application/octet-stream": {}}}}
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		send, err := call(ctx, ctx.Value(opsKey{}).(ops.Ops), in)
		if err != nil {
			return nil, a.problem(ctx, err)
		}
		return &huma.StreamResponse{Body: func(c huma.Context) {
			_, w := humago.Unwrap(c)
			send(w)
		}}, nil
	})
}
