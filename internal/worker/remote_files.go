package worker

import (
	"context"
	"io"
	"net/http"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol/client"
)

// List implements FileLink.
func (r Remote) List(ctx context.Context, request model.ListRequest) (model.FileList, error) {
	return client.Post[model.FileList](ctx, r.API, "/worker/files/list", request)
}

// Fetch implements FileLink.
func (r Remote) Fetch(ctx context.Context, request model.FetchRequest) (io.ReadCloser, error) {
	response, err := r.API.Send(ctx, http.MethodPost, "/worker/files/fetch", model.JSON(request))
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Store implements FileLink.
func (r Remote) Store(ctx context.Context, request model.StoreRequest, contents io.Reader) error {
	body, err := manifest.WithHead(request, contents)
	if err != nil {
		return err
	}
	response, err := r.API.Stream(ctx, http.MethodPost, "/worker/files/store", body)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
