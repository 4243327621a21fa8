package store

import (
	"math/bits"
	"strings"
)

// conditions is a query whose WHERE clause is being added to.
type conditions struct {
	query string
	args  []any
}

func (c *conditions) add(wanted bool, condition string, args ...any) {
	if wanted {
		c.query, c.args = c.query+" AND "+condition, append(c.args, args...)
	}
}

// among asks for a column to have one of some values, if there are any. The list is padded to a power
// of two, because each distinct query stays prepared.
func (c *conditions) among(column string, values []string) { among(c, column, values) }

func among[T any](c *conditions, column string, values []T) {
	if len(values) == 0 {
		return
	}
	args := make([]any, 1<<bits.Len(uint(len(values)-1)))
	for i := range args {
		args[i] = values[min(i, len(values)-1)]
	}
	c.add(true, column+in(args), args...)
}

// allAmong narrows a query to the rows in which a column has one of some values. With no values it reads nothing.
func allAmong[Row, T any](r *Reader, column string, values []T, query string, args ...any) ([]Row, error) {
	if len(values) == 0 {
		return nil, nil
	}
	where := conditions{query, args}
	among(&where, column, values)
	return all[Row](r, where.query, where.args...)
}

func in[T any](list []T) string { return " IN (?" + strings.Repeat(", ?", len(list)-1) + ")" }

// withList gives the arguments of a query that ends with in.
func withList[T any](list []T, before ...any) []any {
	for _, value := range list {
		before = append(before, value)
	}
	return before
}
