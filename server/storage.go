package server

import (
	"cmp"
	"context"

	"github.com/rota/rota/internal/storage"
	"github.com/rota/rota/internal/store/datadir"
)

func (s *Server) openStorage(ctx context.Context) (err error) {
	config, db := s.config, s.Service.Store
	s.Service.Storage, err = storage.Start(ctx, db, storage.Config{
		URL: config.Storage, Dir: config.Data.Path(datadir.Files), Cluster: s.inCluster(), Adopt: config.AdoptStorage, Ephemeral: config.Alone,
		Room: func(size int64) error { return db.Disk.RoomForFile(size) }, Log: config.Log,
	})
	return err
}

func (s *Server) collectFiles(ctx context.Context) { s.Service.Storage.RunCollector(ctx, s.config.Log) }

func (s *Server) scratch() string { return cmp.Or(s.config.Scratch, s.config.Data.Path(datadir.Steps)) }
