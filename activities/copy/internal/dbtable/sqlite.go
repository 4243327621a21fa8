package dbtable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

func (t *Table) loadSQLite(ctx context.Context, rows table.Reader, key []string) error {
	names := table.Names(rows.Columns())
	// OR ABORT overrides a table's own ON CONFLICT IGNORE or REPLACE, which would drop rows.
	insert, err := t.session.Prepare(ctx, "INSERT OR ABORT INTO "+t.SQLName()+" ("+t.list(names)+") VALUES "+placeholders(len(names))+t.onConflict(names, key))
	if err != nil {
		return err
	}
	defer insert.Close()
	coercing, floating := make([]bool, len(names)), make([]bool, len(names))
	for i, name := range names {
		coercing[i], floating[i] = slices.Contains(t.coercing, name), slices.Contains(t.floating, name)
	}
	args := make([]any, len(names))
	// The driver would start a goroutine for each row to watch the context. The rows watch it.
	unwatched := context.WithoutCancel(ctx)
	return table.Each(rows, func(row []table.Value) (err error) {
		for i, v := range row {
			if args[i], err = sqliteArgument(v, coercing[i], floating[i]); err != nil {
				return fmt.Errorf("column %q: %s %w", names[i], v, err)
			}
		}
		_, err = insert.ExecContext(unwatched, args...)
		return err
	})
}

var errCoerced = errors.New("would be changed by SQLite's numeric affinity: make the column TEXT")

func sqliteArgument(v table.Value, coercing, floating bool) (any, error) {
	switch v.Kind {
	case table.Null:
		return nil, nil
	case table.Bool:
		return v.Text == "true", nil
	case table.Binary:
		return []byte(v.Text), nil
	case table.Int:
		return strconv.ParseInt(v.Text, 10, 64)
	case table.Float:
		if v.Text == "NaN" {
			return nil, errors.New("would become NULL in SQLite: name the column under types as text")
		}
		return strconv.ParseFloat(v.Text, 64)
	}
	number, isNumber := table.ParseNumber(strings.TrimSpace(v.Text))
	if !isNumber || !coercing && v.Kind != table.Decimal {
		return v.Text, nil
	}
	if v.Kind != table.Decimal && number.WithPlaces(0).String() != v.Text {
		return nil, errCoerced
	}
	if i, ok := number.Int64(); ok && !floating {
		return i, nil
	}
	switch {
	case number.IsFloat():
		return strconv.ParseFloat(v.Text, 64)
	case coercing:
		return nil, errCoerced
	}
	return v.Text, nil
}
