package runs

import (
	"context"
	"time"

	"github.com/rota/rota/internal/model"
)

// historyTimeout is all that a Temporal which is away can add to showing a run.
const historyTimeout = time.Second

// HasHistory reports whether the Web UI has a page for a run. For one that has ended, only Temporal knows:
// its retention can change, and a run that was moved into a cluster has left its history behind.
func (s *Service) HasHistory(ctx context.Context, run model.Run) bool {
	if s.Alone || run.StartedAt.IsZero() {
		return false
	}
	if !run.State.Ended() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	status, err := s.Workflows.Status(ctx, run.Ref())
	return status.Known || err != nil
}
