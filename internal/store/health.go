package store

import (
	"context"
	"errors"
	"time"

	"github.com/rota/rota/internal/store/connector"
)

// A write that fails, or takes this long, keeps workers from being heard.
const stall = 3 * time.Second

func (s *Store) noteTrouble() {
	if s.steadySince.Load() != nil { // Until the store is open, its clock may not be set.
		s.steadySince.Store(new(s.now()))
	}
}

// SteadySince is when the store was opened, or last failed or stalled. A silence that began before then
// may be the store's own.
func (s *Store) SteadySince() time.Time { return *s.steadySince.Load() }

// ErrUnknownOutcome is the error of a transaction whose commit was sent, and not answered.
var ErrUnknownOutcome = errors.New("the database was lost as it saved the change, which may or may not have been made; look before you try again")

var errNoAnswer = errors.New("the database does not answer")

// Check makes a write, since a database that takes none may still answer. Its errors tell nothing but that.
// It returns when ctx ends even if the database hangs, and callers that come together share one write.
func (s *Store) Check(ctx context.Context) error {
	checked := s.checks.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*stall)
		defer cancel()
		return nil, s.Urgent().Update(ctx, func(tx *Tx) error { return tx.SaveSetting("last health check", tx.Now.UTC().Format(time.RFC3339)) })
	})
	select {
	case result := <-checked:
		if connector.IsReadOnly(result.Err) {
			return connector.ErrReadOnly
		} else if result.Err == nil {
			return nil
		}
	case <-ctx.Done():
	}
	return errNoAnswer
}
