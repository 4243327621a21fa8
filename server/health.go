package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"go.temporal.io/sdk/client"
)

// health needs no credential, so it names the part that fails and nothing more.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	if fault := s.fault(ctx); fault != "" {
		http.Error(w, fault, http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

func (s *Server) fault(ctx context.Context) string {
	if s.Service.Store.Disk.RoomForRuns() != nil {
		return "the disk of the data folder is full"
	}
	if err := s.Service.Store.Check(ctx); err != nil {
		return err.Error()
	}
	if _, err := s.temporal.Client.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return "Temporal does not answer"
	}
	return ""
}
