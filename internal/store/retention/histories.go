package retention

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/rota/rota/internal/model"
)

const temporalTimeout = time.Minute

// Histories is Temporal's copy of what runs did.
type Histories interface {
	// HistoryRetention is how long Temporal keeps a history by itself.
	HistoryRetention(ctx context.Context) (time.Duration, error)
	// DeleteHistories deletes those of each run, up to the given generation.
	// It gives model.ErrForbidden if Temporal does not allow that.
	DeleteHistories(ctx context.Context, runs []model.RunRef) error
}

// A purge deletes, in one pass, the histories that would outlast their runs.
// They go before the runs, so that a crash or an outage leaves none behind.
type purge struct {
	Histories
	log *slog.Logger

	retention       time.Duration
	wanted, deleted []model.RunRef
}

func (p *purge) begin(ctx context.Context) (err error) {
	if p.retention == 0 {
		ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
		defer cancel()
		p.retention, err = p.HistoryRetention(ctx)
	}
	return err
}

// want reports whether some of the runs must wait for deleteWanted.
func (p *purge) want(runs []model.Run, now time.Time) bool {
	p.wanted = nil
	for _, run := range runs {
		if run.EndedAt.Add(p.retention).After(now) && !slices.Contains(p.deleted, run.Ref()) {
			p.wanted = append(p.wanted, run.Ref())
		}
	}
	// Forget the runs that have gone.
	p.deleted = slices.DeleteFunc(p.deleted, func(ref model.RunRef) bool {
		return !slices.ContainsFunc(runs, func(run model.Run) bool { return run.Ref() == ref })
	})
	return len(p.wanted) > 0
}

func (p *purge) deleteWanted(ctx context.Context) error {
	if len(p.wanted) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	err := p.DeleteHistories(ctx, p.wanted)
	if errors.Is(err, model.ErrForbidden) { // Keeping the runs too would only fill the disk.
		p.log.Warn("histories stay in Temporal after their runs have been deleted", "error", err)
		err = nil
	}
	p.wanted, p.deleted = nil, append(p.deleted, p.wanted...)
	return err
}
