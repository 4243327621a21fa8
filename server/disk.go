package server

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/backup"
	"github.com/rota/rota/internal/store/datadir"
	"github.com/rota/rota/internal/store/diskspace"
	"github.com/rota/rota/internal/temporal/persistence"
)

// keepsData is false for a cluster's server, and for `rota run`.
func (s *Server) keepsData() bool { return !s.inCluster() && !s.config.Alone }

// makeRoom comes before anything is written.
func (s *Server) makeRoom(context.Context) error {
	if !s.keepsData() {
		return nil
	}
	backup.RemoveAbandoned(string(s.config.Data))
	return diskspace.New(string(s.config.Data)).MakeRoomToStart()
}

func (s *Server) guardDisk(context.Context) error {
	if s.keepsData() {
		guard := diskspace.New(string(s.config.Data))
		s.Service.Store.Disk = guard
		s.background(func(ctx context.Context) { guard.Run(ctx, s.config.Log, s.unusedSpace) })
	}
	return nil
}

func (s *Server) unusedSpace(ctx context.Context) (diskspace.Unused, error) {
	inStore, storeErr := store.UnusedBytes(ctx, s.config.Data.Path(datadir.Database))
	inTemporal, temporalErr := store.UnusedBytes(ctx, filepath.Join(s.config.Data.Path(datadir.Temporal), persistence.MainFile))
	return diskspace.Unused{Store: inStore, Temporal: inTemporal}, errors.Join(storeErr, temporalErr)
}
