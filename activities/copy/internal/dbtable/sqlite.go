package dbtable

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/table"
)

// statementValues is about how many one INSERT takes. Each run of a statement opens the table anew.
const statementValues = 300

// anyForeignKey stands for the name of one, which SQLite does not give.
const anyForeignKey = ""

func (l *loader) fillSQLite(ctx context.Context) error {
	references, err := l.session.Texts(ctx, `SELECT group_concat("from", ' or ') FROM pragma_foreign_key_list(?, ?)`, l.name, cmp.Or(l.schema, "main"))
	if err != nil {
		return err
	}
	l.keyColumns = map[string]string{anyForeignKey: references[0][0]}
	columns := make([]traits, len(l.names))
	for i, name := range l.names {
		columns[i] = l.traits[name]
	}
	defer l.start(func(row []byte, v table.Value, i int) ([]byte, error) { return appendSQLite(row, v, &columns[i]) })()
	insert := func(rows int, args []byte) error {
		// OR FAIL overrides a table's own ON CONFLICT IGNORE or REPLACE, which would drop rows. Unlike OR ABORT, it keeps no journal of its own.
		return l.session.RepeatSQLite(ctx, "INSERT OR FAIL INTO "+l.SQLName()+" ("+l.list(l.names)+") VALUES "+placeholders(rows, len(l.names))+l.onConflict(l.names, l.Key), args)
	}
	batchRows := max(statementValues/len(l.names), 1)
	return l.eachChunk(func(c *chunk) error {
		return l.sift(c, 0, c.count(), func(from, to int) error {
			return l.undoable(ctx, func() error {
				rest := to - (to-from)%batchRows
				if rest > from {
					if err := insert(batchRows, c.slice(from, rest)); err != nil {
						return err
					}
				}
				return insert(1, c.slice(rest, to))
			})
		})
	})
}

var errCoerced = errors.New("would be changed by SQLite's numeric affinity: make the column TEXT")

func appendSQLite(args database.SQLiteArgs, v table.Value, column *traits) (database.SQLiteArgs, error) {
	switch v.Kind {
	case table.Null:
		return args.Null(), nil
	case table.Bool:
		return args.Bool(v.Text == "true"), nil
	case table.Binary:
		return args.Blob(v.Text), nil
	case table.Int:
		i, err := strconv.ParseInt(v.Text, 10, 64)
		return args.Int(i), err
	case table.Float:
		if v.Text == "NaN" {
			return nil, errors.New("would become NULL in SQLite: name the column under types as text")
		}
		f, err := strconv.ParseFloat(v.Text, 64)
		return args.Float(f), err
	}
	if !column.coercing && v.Kind != table.Decimal || v.Kind == table.Date {
		return args.Text(v.Text), nil
	}
	number, isNumber := table.ParseNumber(strings.TrimSpace(v.Text))
	if !isNumber {
		return args.Text(v.Text), nil
	}
	if v.Kind != table.Decimal && number.WithPlaces(0).String() != v.Text {
		return nil, errCoerced
	}
	if !column.floating && number.Places() == 0 {
		if i, ok := number.Int64(); ok {
			return args.Int(i), nil
		}
	}
	switch {
	case number.IsFloat():
		f, err := strconv.ParseFloat(v.Text, 64)
		return args.Float(f), err
	case column.coercing:
		return nil, errCoerced
	}
	return args.Text(v.Text), nil
}
