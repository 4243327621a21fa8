package api

import (
	"context"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/server/ops"
)

func alertRoutes(a *api) {
	answer(a, operation("GET /alerts", "List alerts and their delivery, newest first"),
		func(ctx context.Context, o ops.Ops, in *protocol.AlertFilter) ([]model.Alert, error) {
			return o.Alerts(ctx, *in)
		})
	act(a, operation("POST /channels/{name}/test", "Send a test alert, and wait for the result"),
		func(ctx context.Context, o ops.Ops, in *byName) error { return o.TestAlert(ctx, in.Name) })
}
