package server

import (
	"context"

	"github.com/rota/rota/internal/storage"
	"github.com/rota/rota/internal/store/datadir"
)

func (s *Server) openStorage(context.Context) error {
	s.Service.Storage = storage.InFolder(s.Service.Store, s.config.Data.Path(datadir.Files))
	return nil
}
