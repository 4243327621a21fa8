package runs

import (
	"context"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

const (
	// What a server takes in each second from all long logs together: as written, and as stored.
	rawPerSecond    = 32 << 20
	storedPerSecond = 8 << 20
	// Up to longLog, a log waits for no rate.
	longLog = 1 << 20
	// A report with less output than this never waits.
	smallOutput = 16 << 10
	// piecesAtOnce bounds how much output another transaction can find ahead of it.
	piecesAtOnce = 4
)

// logIntake slows the steps that flood their logs. A worker sends one report of an attempt at a time,
// and stops reading the step's output while it waits.
type logIntake struct {
	short, long *semaphore.Weighted
	stored      *rate.Limiter
}

func newLogIntake() logIntake {
	return logIntake{semaphore.NewWeighted(piecesAtOnce), semaphore.NewWeighted(piecesAtOnce), rate.NewLimiter(storedPerSecond, storedPerSecond)}
}

// admit waits for a report's turn, and compresses its output. The caller calls done once that is stored.
func (in logIntake) admit(ctx context.Context, report model.Report) (_ store.Output, done func(), err error) {
	if len(report.Output) < smallOutput {
		return store.Compress(report.Output), func() {}, nil
	}
	line := in.short
	if report.Offset >= longLog {
		line = in.long
	}
	if err := line.Acquire(ctx, 1); err != nil {
		return store.Output{}, nil, err
	}
	output := store.Compress(report.Output)
	if line == in.long {
		cost := max(output.StoredSize(), len(output.Raw)/(rawPerSecond/storedPerSecond))
		if err := in.stored.WaitN(ctx, min(cost, storedPerSecond)); err != nil {
			line.Release(1)
			return store.Output{}, nil, err
		}
	}
	return output, func() { line.Release(1) }, nil
}
