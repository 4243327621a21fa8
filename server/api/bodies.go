package api

import (
	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/server/bodies"
	"github.com/rota/rota/server/ops"
)

// admitBody comes before huma, which reads a body up to its limit even to refuse it. An operation that streams its body has no limit here.
func (a *api) admitBody(ctx huma.Context, next func(huma.Context)) {
	limit := ctx.Operation().MaxBodyBytes
	if limit < 0 {
		next(ctx)
		return
	}
	r, w := humago.Unwrap(ctx)
	if limit > maxBody && r.ContentLength > maxBody { // Only definitions are so large.
		if err := ctx.Context().Value(opsKey{}).(ops.Ops).Caller.Has(model.RoleEditor); err != nil {
			WriteProblem(w, a.problem(ctx.Context(), err))
			return
		}
	}
	done, err := bodies.Admit(w, r, limit)
	if err != nil {
		WriteProblem(w, a.problem(ctx.Context(), err))
		return
	}
	defer done()
	next(ctx)
}

// withoutEcho keeps a refusal from repeating what it refuses, which may be the whole body.
func withoutEcho(_ huma.Context, _ string, reply any) (any, error) {
	if problem, ok := reply.(*huma.ErrorModel); ok {
		for _, detail := range problem.Errors {
			detail.Value = nil
		}
	}
	return reply, nil
}
