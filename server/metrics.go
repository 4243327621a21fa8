package server

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rota/rota/internal/metrics"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/server/api"
)

// mountMetrics answers to any host name: Prometheus finds servers by address, and a browser never sends a token unasked.
func (s *Server) mountMetrics(context.Context) error {
	scrape := promhttp.HandlerFor(metrics.NewRegistry(s.Service.Store, s.Service.Placer.Health, s.config.Version), promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelError), MaxRequestsInFlight: 4,
	})
	s.open.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		o, err := s.Service.WithToken(r.Context(), api.BearerToken(r))
		if err == nil {
			err = o.MayScrape()
		}
		switch {
		case err == nil:
			scrape.ServeHTTP(w, r)
		case model.Refused(err):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error(), model.StatusOf(err))
		default:
			http.Error(w, "the server cannot reach its database", model.StatusOf(err))
		}
	})
	return nil
}
