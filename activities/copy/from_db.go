package copystep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota/rota/activities/copy/internal/dbtable"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

func (s *source) openDatabase(ctx context.Context) (err error) {
	if s.raw, err = s.openQuery(ctx); err != nil {
		return err
	}
	if len(s.raw.Columns()) == 0 {
		return errors.New("the query returns no columns")
	}
	if err := table.CheckDistinct(s.raw.Columns()); err != nil {
		return fmt.Errorf("%w in the query: rename one with AS", err)
	}
	s.rows, err = declare(s.raw, s.in.Types, s.in.From.notation())
	return err
}

func (s *source) openQuery(ctx context.Context) (table.Reader, error) {
	session, err := database.Open(ctx, s.step, s.in.From.DB, database.Extract)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, session.Close)
	session.AssumedZone = s.in.From.notation().Zone
	var statement script.Statement
	var declared []table.Column
	if s.in.From.Table == "" {
		statement, err = s.in.From.statement()
	} else {
		var found *dbtable.Table
		found, err = dbtable.Find(ctx, session, s.in.From.Table)
		statement, declared = script.SelectAll(session.Dialect, found.SQLName()), found.Columns
	}
	if err != nil {
		return nil, err
	}
	isLocal, err := session.LocalColumns(ctx, statement)
	if err != nil {
		return nil, err
	}
	rows, err := session.RunLast(ctx, statement)
	if err != nil {
		return nil, err
	}
	columns := slices.Clone(rows.Columns())
	for i, column := range columns {
		columns[i].Local = column.Kind == table.Timestamp && isLocal(column.Name)
		if at := slices.IndexFunc(declared, func(c table.Column) bool { return c.Name == column.Name }); at >= 0 {
			columns[i].Native, columns[i].KeyPosition = declared[at].Native, declared[at].KeyPosition
		}
	}
	if len(primaryKey(columns)) < len(primaryKey(declared)) { // MySQL has hidden a part of it.
		for i := range columns {
			columns[i].KeyPosition = 0
		}
	}
	ahead := table.Prefetch(&converted{Reader: rows, columns: columns, convert: nullWhere(s.in.From.NullText)})
	s.closers = append(s.closers, rows.Close, ahead.Close, rows.Stop)
	return ahead, nil
}

// nullWhere makes NULL of the values with a text, if there is one. MySQL's zero date stands for it at any time of day.
func nullWhere(text string) func(table.Value, int) (table.Value, error) {
	if text == "" {
		return nil
	}
	return func(v table.Value, _ int) (table.Value, error) {
		if v.Text == text || text == dbtable.ZeroDate && strings.HasPrefix(v.Text, text) && v.Kind != table.Text && v.Kind != table.Binary {
			return table.Value{}, nil
		}
		return v, nil
	}
}
