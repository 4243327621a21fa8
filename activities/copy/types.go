package copystep

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

var namedTypes = map[string]table.Type{
	"text": {Kind: table.Text}, "int": {Kind: table.Int}, "decimal": {Kind: table.Decimal}, "float": {Kind: table.Float},
	"bool": {Kind: table.Bool}, "date": {Kind: table.Date}, "binary": {Kind: table.Binary}, "json": {Kind: table.JSON},
	"timestamp": {Kind: table.Timestamp, Scale: 6}, "timestamptz": {Kind: table.Instant, Scale: 6},
}

func parseType(name string) (table.Type, error) {
	name = strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if t, ok := namedTypes[name]; ok {
		return t, nil
	}
	t := table.Type{Kind: table.Decimal}
	if _, err := fmt.Sscanf(name+"\n", "decimal(%d,%d)\n", &t.Precision, &t.Scale); err != nil || t.Precision < max(t.Scale, 1) || t.Scale < 0 {
		return t, errors.New(`must be one of text, int, decimal, "decimal(12,2)", float, bool, date, timestamp, timestamptz, binary, json`)
	}
	return t, nil
}

// declare gives the columns that `types` names their types, as if the source had them.
func declare(rows table.Reader, types map[string]string, notation table.Notation) (table.Reader, error) {
	if len(types) == 0 || len(rows.Columns()) == 0 {
		return rows, nil
	}
	columns := slices.Clone(rows.Columns())
	declared := make([]bool, len(columns))
	for name, typeName := range types {
		i, err := findColumn(columns, name, "the source")
		if err != nil {
			return nil, fmt.Errorf("types: %w", err)
		}
		t, _ := parseType(typeName) // Validate has passed it.
		if err := checkZone(columns[i], t, notation); err != nil {
			return nil, err
		}
		columns[i].Type, columns[i].Open, declared[i] = t, t.Kind == table.Decimal && t.Precision == 0, true
	}
	return &converted{Reader: rows, columns: columns, convert: func(v table.Value, i int) (table.Value, error) {
		if !declared[i] {
			return v, nil
		}
		return notation.Declare(v, columns[i])
	}}, nil
}

// checkZone refuses to guess which instants a database's times are, if they have no zone and its sessions are not on UTC.
func checkZone(from table.Column, to table.Type, notation table.Notation) error {
	if from.Local && from.Kind == table.Timestamp && to.Kind == table.Instant && notation.Zone == nil {
		return fmt.Errorf("column %q has no time zone, its database is not on UTC, and the target needs an instant: set from.assume_timezone to the column's zone", from.Name)
	}
	return nil
}

func findColumn(columns []table.Column, name, owner string) (int, error) {
	i := table.Find(columns, name)
	if i < 0 {
		return i, fmt.Errorf("%s has no column %q, only %s", owner, name, strings.Join(table.Names(columns), ", "))
	}
	return i, nil
}

// converted is a reader whose columns, and values if convert is set, are changed on the way.
type converted struct {
	table.Reader
	columns []table.Column
	convert func(v table.Value, column int) (table.Value, error)
	row     []table.Value
}

func (c *converted) Columns() []table.Column { return c.columns }

func (c *converted) Read() ([]table.Value, error) {
	row, err := c.Reader.Read()
	if err != nil || c.convert == nil {
		return row, err
	}
	c.row = slices.Grow(c.row[:0], len(row))[:len(row)]
	for i, v := range row {
		if c.row[i], err = c.convert(v, i); err != nil {
			return nil, table.Refuse(c.Place(), row, err)
		}
	}
	return c.row, nil
}
