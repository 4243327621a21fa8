package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Part is one of several files that are read as one source.
type Part struct {
	Name string
	// Open reads it from its start. The caller calls done when it has read enough.
	Open func() (rows Reader, done func(), err error)
	// Sparse marks a format, such as JSON, in which a column that is absent is NULL.
	Sparse bool
}

// Concat is the rows of several parts, one after another, with their columns matched by name.
type Concat struct {
	parts   []Part
	columns []Column
	// targets gives, for each part, the index in columns of each of its own. It is nil where they are the same.
	targets [][]int
}

// NewConcat looks at the columns of each part. Unless union is set, all must have the same, in any order.
func NewConcat(parts []Part, union bool) (*Concat, error) {
	c := &Concat{parts: parts, targets: make([][]int, len(parts))}
	var firstIn []string // The part in which each column first appears.
	for i, part := range parts {
		rows, done, err := part.Open()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", part.Name, err)
		}
		own := slices.Clone(rows.Columns())
		done()
		c.targets[i] = c.add(own)
		firstIn = append(firstIn, slices.Repeat([]string{part.Name}, len(c.columns)-len(firstIn))...)
	}
	for i, targets := range c.targets {
		if len(targets) == len(c.columns) && slices.IsSorted(targets) {
			c.targets[i] = nil
		}
		for j := 0; j < len(c.columns) && len(targets) < len(c.columns) && !union && !parts[i].Sparse; j++ {
			if !slices.Contains(targets, j) {
				return nil, fmt.Errorf("%s has the column %q, and %s does not: to read it as NULL there, set from.union_by_name: true", firstIn[j], c.columns[j].Name, parts[i].Name)
			}
		}
	}
	return c, nil
}

func (c *Concat) add(own []Column) (targets []int) {
	targets, known := make([]int, len(own)), c.columns
	for i, column := range own {
		j := i
		if j >= len(known) || known[j].Name != column.Name {
			j = Find(known, column.Name)
		}
		// A name that is only alike must not take the column from the one that is the same.
		if j < 0 || known[j].Name != column.Name && (Find(own, known[j].Name) != i || slices.Contains(targets[:i], j)) {
			targets[i], c.columns = len(c.columns), append(c.columns, column)
			continue
		}
		if targets[i], column.Name = j, known[j].Name; column != c.columns[j] {
			c.columns[j] = Column{Name: column.Name, Type: Type{Kind: Untyped}, Open: true}
		}
	}
	return targets
}

// Open reads the parts from the first. It has one open at a time.
func (c *Concat) Open() (rows Reader, done func()) {
	r := &concatReader{Concat: c, index: -1, row: make([]Value, len(c.columns))}
	return r, r.close
}

type concatReader struct {
	*Concat
	index int
	rows  Reader
	done  func()
	row   []Value
}

func (r *concatReader) Columns() []Column { return r.columns }

func (r *concatReader) Place() (place Place) {
	if r.rows != nil {
		place = r.rows.Place()
		place.File = cmp.Or(place.File, r.parts[r.index].Name)
	}
	return place
}

func (r *concatReader) close() {
	if r.rows != nil {
		r.done()
		r.rows = nil
	}
}

func (r *concatReader) Read() ([]Value, error) {
	for {
		if r.rows == nil {
			if r.index == len(r.parts)-1 {
				return nil, io.EOF
			}
			r.index++
			rows, done, err := r.parts[r.index].Open()
			if err != nil {
				return nil, r.named(err)
			}
			r.rows, r.done = rows, done
			if targets := r.targets[r.index]; len(rows.Columns()) != len(targets) && (targets != nil || len(rows.Columns()) != len(r.columns)) {
				return nil, r.named(errors.New("its columns have changed"))
			}
		}
		row, err := r.rows.Read()
		switch {
		case err == nil:
			return r.arrange(row), nil
		case !errors.Is(err, io.EOF):
			return nil, r.named(err)
		}
		r.close()
	}
}

func (r *concatReader) arrange(row []Value) []Value {
	targets := r.targets[r.index]
	if targets == nil {
		return row
	}
	clear(r.row)
	for i, v := range row {
		r.row[targets[i]] = v
	}
	return r.row
}

func (r *concatReader) named(err error) error {
	name := r.parts[r.index].Name
	bad, ok := errors.AsType[*BadRow](err)
	if !ok {
		return fmt.Errorf("%s: %w", name, err)
	}
	named := *bad
	if named.Place.File == "" {
		named.Place.File, named.Err = name, fmt.Errorf("%s: %w", name, bad.Err)
	}
	if named.Values != nil {
		named.Values = slices.Clone(r.arrange(bad.Values))
	}
	return &named
}
