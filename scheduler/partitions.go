package scheduler

import (
	"context"
	"crypto/rand"
	"hash/crc32"
	"slices"
	"time"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

const (
	partitions = 256
	leaseTerm  = 3 * time.Second
	// Any server takes on what its owner has left undone for this long, so a dead one causes no misfire.
	helpAfter = 2 * time.Second
)

// share is this server's place among those that hold a lease. Partitions are dealt out in turn.
type share struct{ index, servers uint32 }

// owns reports whether it is this server's turn to see to something of a DAG that has been due since a time.
// Shares only spread the load: were two servers to act at once, the cursor would still let only one fire.
func (s *Scheduler) owns(dag string, due, now time.Time) bool {
	own := s.share.Load()
	return own == nil || now.Sub(due) >= helpAfter || crc32.ChecksumIEEE([]byte(dag))%partitions%own.servers == own.index
}

// Share keeps a lease on a part of the DAGs until ctx ends. Without it, a scheduler sees to them all.
func (s *Scheduler) Share(ctx context.Context) {
	name := rand.Text()
	loop.Loop{Doing: "renew the server's lease", Every: leaseTerm / 3, Log: s.log}.Run(ctx, func(ctx context.Context) error {
		return s.renew(ctx, name)
	})
}

func (s *Scheduler) renew(ctx context.Context, name string) error {
	servers, err := store.Get(ctx, s.store.Urgent(), func(tx *store.Tx) ([]string, error) {
		return tx.RenewLease(name, model.At(tx.Now.Add(leaseTerm)))
	})
	if err != nil {
		return err
	}
	now := share{uint32(slices.Index(servers, name)), uint32(len(servers))}
	if before := s.share.Swap(&now); before == nil || before.servers != now.servers {
		s.log.Info("the scheduling is shared", "servers", now.servers)
	}
	return nil
}
