package copystep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota/rota/activities/copy/internal/dbtable"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/table"
)

func toTable(ctx context.Context, src *source) (outputs, error) {
	session, err := database.Open(ctx, src.step, src.in.To.DB, database.Load)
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
	if err != nil {
		undoErr := target.Abandon()
		return out, errors.Join(src.locate(ctx, err), undoErr)
	}
	return out, nil
}

func fill(ctx context.Context, src *source, target *dbtable.Table) (out outputs, err error) {
	if out.Created = target.Columns == nil; out.Created {
		err = create(ctx, src, target)
	} else {
		err = target.CheckRollsBack(ctx)
	}
	if err != nil {
		return out, err
	}
	columns, err := match(src.rows.Columns(), target.Columns)
	if err != nil {
		return out, err
	}
	notation := src.in.From.notation()
	for i, column := range src.rows.Columns() {
		if err := checkZone(column, columns[i].Type, notation); err != nil {
			return out, err
		}
	}
	key, err := src.in.upsertKey(columns, target.PrimaryKey)
	if err != nil {
		return out, err
	}
	if err := src.in.checkMissingColumns(ctx, target, columns); err != nil {
		return out, err
	}
	if src.in.Mode == "replace" && !out.Created {
		if err := target.Delete(ctx, src.in.condition()); err != nil {
			return out, err
		}
	}
	rows := src.counted(ctx, &converted{Reader: src.rows, columns: columns, convert: func(v table.Value, i int) (table.Value, error) {
		v, err := notation.Convert(v, columns[i])
		if v.Kind == table.Null && slices.Contains(key, columns[i].Name) { // It would match no row, and be added on every run.
			return v, fmt.Errorf("column %q is part of the key, but is NULL", columns[i].Name)
		}
		return v, err
	}}, "%d rows")
	if len(columns) == 0 { // JSON Lines with no keys.
		err = table.Each(rows, func([]table.Value) error { return errors.New("the row has no columns") })
	} else {
		err = target.Load(ctx, rows, key)
	}
	if err := cmp.Or(err, src.in.checkRowCount(rows.count)); err != nil {
		return out, err
	}
	if err := target.CheckWithin(ctx, src.in.condition(), rows.count); err != nil {
		return out, err
	}
	if err := src.checkUnchanged(ctx); err != nil {
		return out, err
	}
	out.Rows, out.Columns = rows.count, table.Names(columns)
	return out, target.Commit(ctx)
}

func create(ctx context.Context, src *source, target *dbtable.Table) error {
	switch in := src.in; {
	case in.Create != nil && !*in.Create:
		return errors.New("the table does not exist, and create is false")
	case in.Mode == "upsert" && in.Key == nil:
		return errors.New("the table does not exist: set key, to create it with a primary key for upsert")
	}
	columns, err := src.settle(ctx, target.NeedsMeasuring)
	if err != nil {
		return err
	}
	zone := src.in.From.notation().Zone
	for i := range columns {
		if zone != nil {
			columns[i].Local = columns[i].Kind == table.Timestamp && zone != time.UTC
		}
		if src.in.From.isFile() { // So that SQL finds the column without quotes, however the file spelled it.
			columns[i].Name = strings.ToLower(columns[i].Name)
		}
	}
	key, err := findKey(columns, src.in.Key)
	if err != nil {
		return err
	}
	src.step.Log.Info("creating the table", "table", src.in.To.Table)
	for _, column := range columns {
		if target.KeepsSpelling(column) {
			src.step.Log.Warn("a column is made text, to keep 1.10 apart from 1.1; if it holds amounts, name it under types as decimal", "column", column.Name)
		}
	}
	return target.Create(ctx, columns, key)
}

// match returns the table's column for each of the source's.
func match(from, to []table.Column) (matched []table.Column, err error) {
	for _, column := range from {
		i, err := findColumn(to, column.Name, "the table")
		if err != nil {
			return nil, err
		}
		if earlier := slices.Index(matched, to[i]); earlier >= 0 {
			return nil, fmt.Errorf("both %q and %q match the table's column %q", from[earlier].Name, column.Name, to[i].Name)
		}
		matched = append(matched, to[i])
	}
	return matched, nil
}

// upsertKey is nil in the other modes.
func (in *input) upsertKey(columns []table.Column, primaryKey []string) ([]string, error) {
	switch {
	case in.Mode != "upsert" || len(columns) == 0:
		return nil, nil
	case in.Key != nil:
		return findKey(columns, in.Key)
	case primaryKey == nil:
		return nil, errors.New("the table has no primary key: set key to the columns of a unique index")
	}
	return findKey(columns, primaryKey)
}

func findKey(columns []table.Column, names []string) (key []string, err error) {
	for _, name := range names {
		i, err := findColumn(columns, name, "the source")
		if err != nil {
			return nil, fmt.Errorf("key: %w", err)
		}
		key = append(key, columns[i].Name)
	}
	return key, nil
}
