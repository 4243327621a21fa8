package copystep

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rota/rota/activities/copy/internal/dbtable"
	"github.com/rota/rota/activities/internal/table"
)

// planLoad matches the source's columns with the table's.
func (s *source) planLoad(target *dbtable.Table) (load dbtable.Load, err error) {
	from, notation := s.rows.Columns(), s.in.From.notation()
	var ignored, computed []string
	for i, column := range from {
		at, err := findColumn(target.Columns, column.Name, "the table")
		if err != nil && s.in.NewColumns == "ignore" {
			ignored = append(ignored, column.Name)
			continue
		} else if err != nil {
			return load, fmt.Errorf("%w, and new_columns is fail: set it to add or ignore", err)
		}
		to := target.Columns[at]
		if earlier := slices.Index(load.Columns, to); earlier >= 0 {
			return load, fmt.Errorf("both %q and %q match the table's column %q", from[load.Sources[earlier]].Name, column.Name, to.Name)
		}
		if target.IsGenerated(to.Name) {
			computed = append(computed, column.Name)
			continue
		}
		if err := checkZone(column, to.Type, notation); err != nil {
			return load, err
		}
		load.Columns, load.Sources = append(load.Columns, to), append(load.Sources, i)
	}
	if len(from) > 0 && load.Columns == nil {
		return load, fmt.Errorf("none of the source's columns, %s, can be loaded into the table", strings.Join(table.Names(from), ", "))
	}
	if ignored != nil {
		s.step.Log.Warn("columns that the table lacks are left out", "columns", strings.Join(ignored, ", "))
	}
	if computed != nil {
		s.step.Log.Info("columns that the table generates are left out", "columns", strings.Join(computed, ", "))
	}
	if load.Key, err = s.in.upsertKey(target, load.Columns); err != nil {
		return load, err
	}
	load.Convert = converter(notation, from, load)
	if s.in.Rejects != nil {
		load.Reject = s.reject
	}
	return load, nil
}

// upsertKey is nil in the other modes.
func (in *input) upsertKey(target *dbtable.Table, loaded []table.Column) ([]string, error) {
	if in.Mode != "upsert" || len(loaded) == 0 {
		return nil, nil
	}
	names := in.Key
	if names == nil {
		names = primaryKey(target.Columns)
	}
	if names == nil {
		return nil, errors.New("the table has no primary key: set key to the columns of a unique index")
	}
	generated := slices.DeleteFunc(slices.Clone(target.Columns), func(c table.Column) bool { return !target.IsGenerated(c.Name) })
	return findKey(slices.Concat(loaded, generated), names)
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

// converter gives each value the form of its column in the table.
func converter(notation table.Notation, from []table.Column, load dbtable.Load) func(table.Value, int) (table.Value, error) {
	type way struct{ asItIs, toBits, fromDigits, inKey bool }
	ways := make([]way, len(load.Columns))
	for i, to := range load.Columns {
		native := from[load.Sources[i]].Native
		ways[i] = way{
			// What a column held, its twin can, even if no other type could.
			asItIs:     native == to.Native && notation.DateLayout == "" && notation.DecimalMark == "",
			toBits:     mysqlBits.MatchString(to.Native) || to.Native == "postgres bit(1)",
			fromDigits: mysqlBits.MatchString(to.Native) && postgresBits.MatchString(native),
			inKey:      slices.Contains(load.Key, to.Name),
		}
	}
	convert := notation.Converter(load.Columns)
	return func(v table.Value, i int) (_ table.Value, err error) {
		way := ways[i]
		if way.toBits {
			v = asBits(v, way.fromDigits)
		}
		if !way.asItIs {
			v, err = convert(v, i)
		}
		if way.inKey && v.Kind == table.Null { // It would match no row, and be added on every run.
			return v, fmt.Errorf("column %q is part of the key, but is NULL", load.Columns[i].Name)
		}
		return v, err
	}
}

var mysqlBits, postgresBits = regexp.MustCompile(`^mysql bit\(`), regexp.MustCompile(`^postgres "?(var)?bit\b`)

// asBits makes a number of a boolean, or of binary digits.
func asBits(v table.Value, fromDigits bool) table.Value {
	if bits, err := strconv.ParseUint(v.Text, 2, 64); fromDigits && err == nil {
		return table.Value{Kind: table.Decimal, Text: strconv.FormatUint(bits, 10)}
	}
	if is, err := strconv.ParseBool(strings.TrimSpace(v.Text)); err == nil && is {
		return table.Value{Kind: table.Int, Text: "1"}
	} else if err == nil {
		return table.Value{Kind: table.Int, Text: "0"}
	}
	return v
}
