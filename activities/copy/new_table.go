package copystep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rota/rota/activities/copy/internal/dbtable"
	"github.com/rota/rota/activities/internal/table"
)

func create(ctx context.Context, src *source, target *dbtable.Table) error {
	keyNames := src.in.Key
	if keyNames == nil {
		keyNames = primaryKey(src.rows.Columns())
	}
	switch in := src.in; {
	case in.Create != nil && !*in.Create:
		return errors.New("the table does not exist, and create is false")
	case in.Mode == "upsert" && keyNames == nil:
		return errors.New("the table does not exist: set key, to create it with a primary key for upsert")
	}
	columns, err := src.design(ctx, target, func(table.Column) bool { return true })
	if err != nil {
		return err
	}
	key, err := findKey(columns, keyNames)
	if err != nil {
		return err
	}
	src.step.Log.Info("creating the table", "table", src.in.To.Table)
	return target.Create(ctx, columns, key)
}

func addColumns(ctx context.Context, src *source, target *dbtable.Table) error {
	isNew := func(column table.Column) bool { return table.Find(target.Columns, column.Name) < 0 }
	if !slices.ContainsFunc(src.rows.Columns(), isNew) {
		return nil
	}
	if err := src.spool(ctx); err != nil { // ALTER TABLE would wait for ever for a query of the same table.
		return err
	}
	columns, err := src.design(ctx, target, isNew)
	if err != nil {
		return err
	}
	if err := target.AwaitOtherChanges(ctx); err != nil {
		return err
	}
	// A renamed column is to be refused before MySQL commits its new name.
	known := slices.DeleteFunc(slices.Clone(target.Columns), func(c table.Column) bool { return table.Find(src.rows.Columns(), c.Name) < 0 })
	if err := src.in.checkMissingColumns(ctx, target, known); err != nil {
		return err
	}
	if columns = slices.DeleteFunc(columns, func(c table.Column) bool { return !isNew(c) }); len(columns) == 0 {
		return nil
	}
	src.step.Log.Info("adding columns", "table", src.in.To.Table, "columns", strings.Join(table.Names(columns), ", "))
	return target.AddColumns(ctx, columns)
}

// design returns the source's columns that are wanted, as the target is to declare them.
func (s *source) design(ctx context.Context, target *dbtable.Table, wanted func(table.Column) bool) ([]table.Column, error) {
	columns := slices.Clone(s.rows.Columns())
	if err := target.KeepNative(ctx, columns); err != nil {
		return nil, err
	}
	for i, column := range columns {
		columns[i].Open = wanted(column) && (column.Open || target.NeedsMeasuring(column))
	}
	columns, err := s.settle(ctx, columns)
	if err != nil {
		return nil, err
	}
	columns = slices.DeleteFunc(columns, func(c table.Column) bool { return !wanted(c) })
	zone := s.in.From.notation().Zone
	for i, column := range columns {
		if zone != nil {
			columns[i].Local = column.Kind == table.Timestamp && zone != time.UTC
		}
		if s.in.From.isFile() { // So that SQL finds the column without quotes, however the file spelled it.
			columns[i].Name = strings.ToLower(column.Name)
		}
		if target.KeepsSpelling(column) {
			s.step.Log.Warn("a column is made text, to keep 1.10 apart from 1.1; if it holds amounts, name it under types as decimal", "column", columns[i].Name)
		}
	}
	return columns, nil
}

// primaryKey is nil if there is none.
func primaryKey(columns []table.Column) []string {
	key := slices.DeleteFunc(slices.Clone(columns), func(c table.Column) bool { return c.KeyPosition == 0 })
	if len(key) == 0 {
		return nil
	}
	slices.SortFunc(key, func(a, b table.Column) int { return cmp.Compare(a.KeyPosition, b.KeyPosition) })
	return table.Names(key)
}
