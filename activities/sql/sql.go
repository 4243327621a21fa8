// Package sqlstep is the built-in step sql: a script in one transaction on PostgreSQL, MySQL or SQLite.
package sqlstep

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// Handler runs the steps that say `uses: sql`.
var Handler = activities.Func("sql", run)

func run(ctx context.Context, step *activities.Step, in input) (outputs, error) {
	statements, err := in.load(step)
	if err != nil {
		return outputs{}, err
	}
	session, err := database.Open(ctx, step, in.DB, in.purpose(statements))
	if err != nil {
		return outputs{}, cmp.Or(context.Cause(ctx), err)
	}
	defer session.Close()

	r := runner{session: session, step: step}
	r.expected, _ = parseExpect(in.Expect) // Validate has passed both.
	session.AssumedZone, _ = table.ParseZone(in.AssumeTimezone)
	out, err := r.run(ctx, statements)
	if err != nil {
		session.Rollback()
		err = cmp.Or(context.Cause(ctx), err)
		if r.committedAt > 0 && in.inTransaction() {
			err = fmt.Errorf("%w (MySQL commits at a statement such as that on line %d, so what came before was not rolled back)", err, r.committedAt)
		}
		return outputs{}, err
	}
	step.Log.Info("done", "statements", len(statements), "rows_affected", out.RowsAffected, "row_count", out.RowCount)
	return out, nil
}

func (in *input) purpose(statements []script.Statement) database.Purpose {
	switch {
	case !in.inTransaction():
		return database.Autocommit
	case slices.ContainsFunc(statements, func(s script.Statement) bool { return !s.Selects() }):
		return database.Changes
	}
	return database.Queries
}

type runner struct {
	session  *database.Session
	step     *activities.Step
	expected []expectation
	result   result
	affected int64
	// committedAt is the line of the last statement at which MySQL committed by itself.
	committedAt int
}

func (r *runner) run(ctx context.Context, statements []script.Statement) (outputs, error) {
	for i, statement := range statements {
		r.step.Progress("statement %d of %d", i+1, len(statements))
		if r.session.Dialect == script.MySQL && statement.CommitsOnMySQL() && len(statements) > 1 {
			r.committedAt = statement.Line
		}
		// Too many rows are no fault if a later result replaces them, and an expectation has more to say of them.
		mustFit := i == len(statements)-1 && len(r.expected) == 0
		if err := r.execute(ctx, statement, mustFit); err != nil {
			return outputs{}, fmt.Errorf("the statement on line %d: %w", statement.Line, err)
		}
	}
	if err := checkAll(r.expected, r.result, r.affected, r.session.AssumedZone); err != nil {
		return outputs{}, err
	}
	out, err := r.result.outputs(r.affected)
	if err != nil {
		return outputs{}, err
	}
	return out, r.session.Commit(ctx)
}

func (r *runner) execute(ctx context.Context, statement script.Statement, mustFit bool) error {
	if statement.ChangesRows() && !statement.HasReturning() {
		changed, err := r.session.Change(ctx, statement)
		r.affected += changed
		return err
	}
	rows, err := r.session.Run(ctx, statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	found, err := collect(rows, mustFit)
	if statement.ChangesRows() {
		r.affected += found.count
	}
	if err != nil || len(found.columns) == 0 {
		return err
	}
	r.result = found
	if err := r.session.AddOffsets(ctx, found.columns, found.rows); err != nil {
		return err
	}
	return r.findLocalColumns(ctx, statement)
}

// findLocalColumns marks the result's times whose zone is unknown, if an expectation has an instant to compare.
func (r *runner) findLocalColumns(ctx context.Context, statement script.Statement) error {
	if !slices.ContainsFunc(r.expected, expectation.hasInstant) {
		return nil
	}
	isLocal, err := r.session.LocalColumns(ctx, statement)
	if err != nil {
		return err
	}
	for i, column := range r.result.columns {
		r.result.columns[i].Local = column.Kind == table.Timestamp && isLocal(column.Name)
	}
	return nil
}
