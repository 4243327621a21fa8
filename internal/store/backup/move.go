package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/datadir"
)

// Move copies the store of a stopped server to an empty PostgreSQL database, and marks the folder as a cluster's.
// The progress of running runs is in the embedded Temporal and stays behind, so Move refuses them unless told not to.
func Move(ctx context.Context, data datadir.Dir, url string, despiteRunning bool) (rows int, err error) {
	// A folder that has both a mark and a store may be that of a move that was interrupted.
	again := data.Has(datadir.Cluster) && data.Has(datadir.Database)
	if err := requireSingle(data); err != nil && !again {
		return 0, err
	}
	unlock, err := data.Lock()
	if err != nil {
		return 0, err
	}
	defer unlock()
	if outdated, err := isOutdated(ctx, data); outdated || err != nil {
		return 0, errors.Join(err, errors.New("the data is not of this version of Rota; start the server with it once first"))
	}
	source, err := store.Open(ctx, store.Config{Path: data.Path(datadir.Database)})
	if err != nil {
		return 0, err
	}
	defer func() { _ = source.Close() }()
	if !despiteRunning {
		if err := refuseRunning(source.Read(ctx)); err != nil {
			return 0, err
		}
	}
	target, err := store.Open(ctx, store.Config{URL: url})
	if err != nil {
		return 0, err
	}
	defer func() { _ = target.Close() }()
	if mark, err := data.Read(datadir.Cluster); err != nil || again && mark != target.String() {
		return 0, cmp.Or(err, fmt.Errorf("the data of %s has been moved to %s", data, mark))
	}

	// The mark comes first, so that no crash leaves two stores that would both fire the schedules.
	if err := data.Write(datadir.Cluster, target.String()); err != nil {
		return 0, err
	}
	if rows, err = source.CopyTo(ctx, target); err != nil && !again {
		err = errors.Join(err, os.Remove(data.Path(datadir.Cluster)))
	}
	return rows, err
}

func refuseRunning(r *store.Reader) error {
	running, err := r.SearchRuns(store.RunSearch{State: model.Running, Limit: 5})
	if err != nil || len(running) == 0 {
		return err
	}
	ids := make([]string, len(running))
	for i, run := range running {
		ids[i] = run.ID
	}
	return fmt.Errorf("runs are still running, such as %s: start the server and let them end, or add --fail-running, "+
		"and `rota retry` will take them up after their last finished steps", strings.Join(ids, ", "))
}
