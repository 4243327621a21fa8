package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/datadir"
	"github.com/rota/rota/workflows"
)

// Settings that tie a database to its Temporal.
const (
	installationSetting = "installation"
	namespaceSetting    = "temporal namespace"
)

func (s *Server) inCluster() bool { return s.config.Database != "" }

// refuseSplit refuses the ways of starting that would leave two schedulers blind to each other.
func (s *Server) refuseSplit(context.Context) error {
	data := s.config.Data
	switch external := s.config.Temporal.Address != ""; {
	case s.inCluster() && !external:
		return errors.New("--database needs --temporal: with a Temporal of its own in each server, none could see or take over the others' runs")
	case external && !s.inCluster():
		return errors.New("--temporal needs --database: servers that shared a Temporal, each with a database of its own, would fire every schedule twice")
	case !s.inCluster() && data.Has(datadir.Cluster):
		database, _ := data.Read(datadir.Cluster) // It only makes the message more helpful.
		return fmt.Errorf("%s is the folder of a server of the cluster on %s, and alone it would fire that cluster's schedules again: "+
			"add --database and --temporal, or use another --data", data, database)
	case s.inCluster() && !data.Has(datadir.Cluster) && data.Has(datadir.Database):
		return fmt.Errorf("%s holds a single server's data, which the cluster would not see: move it with `rota migrate`, or use another --data", data)
	}
	return nil
}

// joinCluster makes sure that the database and the namespace belong to each other, and to no other.
func (s *Server) joinCluster(ctx context.Context) error {
	if !s.inCluster() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	db := s.Service.Store
	namespace, err := s.temporal.NamespaceID(ctx)
	if err != nil {
		return err
	}
	installation, err := store.Get(ctx, db, func(tx *store.Tx) (string, error) {
		known, err := tx.Setting(installationSetting)
		known = cmp.Or(known, rand.Text())
		if err != nil {
			return known, err
		}
		if err := s.refuseOtherTemporal(tx, namespace); err != nil {
			return known, err
		}
		return known, tx.SaveSetting(installationSetting, known)
	})
	if err != nil {
		return err
	}
	holder, err := s.workflows.Mark(ctx, installation)
	if err != nil {
		return fmt.Errorf("start a workflow in Temporal, with the search attributes %v: %w", workflows.Keywords, err)
	}
	if holder != installation {
		return fmt.Errorf("the Temporal namespace %s is used by a Rota with another database, and the two would take each other's work: "+
			"use another --temporal-namespace or, if that Rota is gone, terminate its workflow %s", s.temporal.Namespace, workflows.MarkerID)
	}
	err = db.Update(ctx, func(tx *store.Tx) error {
		if err := s.refuseOtherTemporal(tx, namespace); err != nil {
			return err
		}
		return tx.SaveSetting(namespaceSetting, namespace)
	})
	if err != nil {
		return err
	}
	return s.config.Data.Write(datadir.Cluster, db.String())
}

func (s *Server) refuseOtherTemporal(tx *store.Tx, namespace string) error {
	known, err := tx.Setting(namespaceSetting)
	if err != nil || known == "" || known == namespace || s.config.AdoptTemporal == namespace {
		return err
	}
	return fmt.Errorf("the database's runs are in another Temporal or namespace than %s at %s, and this server could not see them; "+
		"if that one is gone for good, stop all servers and start one with --adopt-temporal %s, which fails the runs that were running",
		s.temporal.Namespace, s.config.Temporal.Address, namespace)
}

// ownWorkerName tells the servers of a cluster apart.
func (s *Server) ownWorkerName() (string, error) {
	if !s.inCluster() {
		return dag.LocalGroup, nil
	}
	host, err := os.Hostname()
	return fmt.Sprintf("%s-%d", host, s.address().Port), err
}
