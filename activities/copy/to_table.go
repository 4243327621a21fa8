package copystep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rota/rota/activities/copy/internal/dbtable"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

func toTable(ctx context.Context, src *source) (outputs, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	session, err := openTarget(ctx, src)
	if err != nil {
		return outputs{}, err
	}
	defer session.Close()
	session.AssumedZone = src.in.From.notation().Zone
	target, err := dbtable.Find(ctx, session, src.in.To.Table)
	if err == nil && target.Columns == nil {
		err = target.AwaitOtherCreators(ctx)
	}
	if err != nil {
		return outputs{}, err
	}
	out, err := fill(ctx, src, target)
	if table.IsBadRow(err) && src.in.Rejects == nil {
		err = fmt.Errorf("%w; or set rejects, to load the other rows", err)
	}
	if err != nil {
		return out, errors.Join(err, target.Abandon())
	}
	return out, nil
}

func isSQLite(url string) bool { return database.Dialects(url)[0] == script.SQLite }

// openTarget does not wait for one SQLite file while it reads another: an open query shuts out a writer,
// which could be this copy or one going the other way.
func openTarget(ctx context.Context, src *source) (*database.Session, error) {
	const patience = 200 * time.Millisecond
	from, to := src.in.From.DB, src.in.To.DB
	if isSQLite(from) && isSQLite(to) {
		if from != to {
			attempt, giveUp := context.WithCancel(ctx)
			timer := time.AfterFunc(patience, giveUp)
			session, err := database.Open(attempt, src.step, to, database.Load)
			if timer.Stop() {
				return session, err
			} else if err == nil {
				session.Close()
			}
		}
		if err := src.spool(ctx); err != nil {
			return nil, err
		}
	}
	return database.Open(ctx, src.step, to, database.Load)
}

func fill(ctx context.Context, src *source, target *dbtable.Table) (out outputs, err error) {
	if out.Created = target.Columns == nil; out.Created {
		err = create(ctx, src, target)
	} else if err = target.CheckRollsBack(ctx); err == nil && src.in.NewColumns == "add" {
		err = addColumns(ctx, src, target)
	}
	if err != nil {
		return out, err
	}
	load, err := src.planLoad(target)
	if err != nil {
		return out, err
	}
	if err := src.in.checkMissingColumns(ctx, target, load.Columns); err != nil {
		return out, err
	}
	if src.in.Mode == "replace" && !out.Created {
		if err := target.Delete(ctx, src.in.condition()); err != nil {
			return out, err
		}
	}
	load.Rows, out.Columns = src.counted(ctx, src.rows, "%d rows"), table.Names(load.Columns)
	if len(load.Columns) == 0 { // JSON Lines with no keys.
		err = table.Each(load.Rows, func([]table.Value) error { return errors.New("the row has no columns") })
	} else {
		out.Rows, err = target.Fill(ctx, load)
	}
	if err := cmp.Or(err, src.in.checkRowCount(out.Rows)); err != nil {
		return out, err
	}
	if err := target.CheckWithin(ctx, src.in.condition(), out.Rows); err != nil {
		return out, err
	}
	denied, err := target.AdvanceSequences(ctx, load.Columns)
	if err != nil {
		return out, err
	}
	for _, name := range denied {
		src.step.Log.Warn("a sequence was not moved past the loaded keys, which takes SELECT on its column, and SELECT and UPDATE on it", "column", name)
	}
	if err := src.finish(ctx); err != nil {
		return out, err
	}
	return out, target.Commit(ctx)
}
