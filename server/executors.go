package server

import (
	"context"

	"github.com/rota/rota/server/xxljob"
)

func (s *Server) startExecutors(context.Context) error {
	if s.config.Alone {
		return nil
	}
	admin := xxljob.New(s.Service.Runs, s.temporal.Client)
	admin.Mount(s.open)
	s.background(admin.Run)
	return nil
}
