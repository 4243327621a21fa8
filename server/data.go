package server

import (
	"context"
	"os"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/backup"
	"github.com/rota/rota/internal/store/datadir"
	"github.com/rota/rota/internal/temporal"
	"github.com/rota/rota/internal/temporal/embedded"
	"github.com/rota/rota/server/ops"
	"github.com/rota/rota/workflows"
)

func (s *Server) lockData(context.Context) error {
	unlock, err := s.config.Data.Lock()
	if err == nil {
		s.onStop(unlock)
	}
	return err
}

func (s *Server) copyBeforeUpgrade(ctx context.Context) error {
	if s.inCluster() {
		return nil
	}
	archive, err := backup.BeforeUpgrade(ctx, s.config.Data, datadir.KeyFromVariable(), time.Now().UTC().Format(datadir.TimeLabel))
	if archive != "" {
		s.config.Log.Info("upgrading the data; `rota restore` of the older Rota can go back to this copy", "copy", archive)
	}
	return err
}

func (s *Server) openStore(ctx context.Context) error {
	db, err := store.Open(ctx, store.Config{Path: s.config.Data.Path(datadir.Database), URL: s.config.Database, Ephemeral: s.config.Alone, Log: s.config.Log})
	if err != nil {
		return err
	}
	s.onStop(func() {
		if err := db.Close(); err != nil {
			s.config.Log.Error("the database did not close cleanly", "error", err)
		}
	})
	s.Service = &ops.Service{Store: db, URL: s.publicURL(), FolderFaults: func() dag.Faults { return nil }}
	if s.Service.Vault, err = openVault(ctx, db, s.config.Data); err != nil {
		return err
	}
	s.Admin, s.FirstStart, err = adminToken(ctx, db, s.config.Data)
	return err
}

func (s *Server) startTemporal(ctx context.Context) (err error) {
	if s.inCluster() {
		if s.temporal, err = temporal.Connect(ctx, s.config.Temporal, workflows.Keywords, s.config.Log); err == nil {
			s.onStop(s.temporal.Close)
		}
		return err
	}
	own, err := embedded.Start(ctx, embedded.Config{
		Dir: s.config.Data.Path(datadir.Temporal), Ephemeral: s.config.Alone, Keywords: workflows.Keywords, Logger: s.config.Log,
	})
	if err == nil {
		s.temporal = own.Connection
		s.onStop(own.Stop)
	}
	return err
}

// holdAfterRestore comes before anything can fire or start.
func (s *Server) holdAfterRestore(ctx context.Context) error {
	if !s.config.Data.Has(datadir.Restored) {
		return nil
	}
	if err := s.Service.HoldAfterRestore(ctx); err != nil {
		return err
	}
	s.config.Log.Warn("the data has been restored, so all DAGs are paused and all open runs held: " +
		"cancel the runs whose work was done, run `rota resume --restored`, and then release the others")
	return os.Remove(s.config.Data.Path(datadir.Restored))
}
