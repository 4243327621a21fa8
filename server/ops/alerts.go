package ops

import (
	"context"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/alerts"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

// Alerter delivers the service's alerts.
func (s *Service) Alerter() alerts.Alerter {
	return alerts.Alerter{Store: s.Store, Catalog: s.Catalog, Vault: s.Vault, URL: s.URL, Health: s.Placer.Health, Log: s.Runs.Log}
}

// TestAlert sends a test alert to a channel, and waits for the result. A failure is a refusal that says why.
func (o Ops) TestAlert(ctx context.Context, channel string) error {
	live, err := store.Get(ctx, o.s.Store, func(tx *store.Tx) (catalog.Live, error) {
		if _, err := o.listing(tx.Reader, model.RoleOperator, dag.KindChannel, channel); err != nil {
			return catalog.Live{}, err
		}
		if err := o.audit(tx, "tested channel", channel, ""); err != nil {
			return catalog.Live{}, err
		}
		return o.s.Catalog.Live(tx.Reader, dag.KindChannel, channel)
	})
	if err != nil {
		return err
	}
	if err := o.s.Alerter().Test(ctx, live.Channel, o.Caller.Name); err != nil {
		return model.Refuse(model.ErrInvalid, "the test of the channel %s failed: %v", channel, err)
	}
	return nil
}

// Alerts lists alerts and their delivery, newest first. A page that is shorter than its limit is the last.
func (o Ops) Alerts(ctx context.Context, filter protocol.AlertFilter) ([]model.Alert, error) {
	if err := o.Caller.Has(model.RoleViewer); err != nil {
		return nil, err
	}
	r, search := o.s.Store.Read(ctx), store.AlertSearch(filter)
	search.Limit = limit(filter.Limit, 50, 1000)
	visible := []model.Alert{}
	for {
		page, err := r.SearchAlerts(search)
		if err != nil {
			return nil, err
		}
		for _, alert := range page {
			sees, err := o.seesAlert(r, &alert)
			if sees {
				visible = append(visible, alert)
			}
			if search.Before = alert.ID; err != nil || len(visible) == search.Limit {
				return visible, err
			}
		}
		if len(page) < search.Limit {
			return visible, nil
		}
	}
}

// seesAlert also takes out what a limited caller may not know.
func (o Ops) seesAlert(r *store.Reader, alert *model.Alert) (bool, error) {
	if !o.Caller.Limited() {
		return true, nil
	}
	if alert.DAG == "" {
		alert.Reason = "it fell silent" // In full it names DAGs, which may reach beyond the worker's group.
		return o.Caller.Covers([]string{alert.Group}), nil
	}
	groups, err := r.VersionGroups(alert.VersionID)
	if model.Refused(err) {
		return false, nil
	}
	return err == nil && o.Caller.Covers(groups), err
}

// MayScrape refuses a caller who may not view everything, since metrics tell of all groups.
func (o Ops) MayScrape() error { return o.Caller.May(model.RoleViewer, nil) }
