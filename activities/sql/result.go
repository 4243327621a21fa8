package sqlstep

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/table"
	"github.com/rota/rota/internal/model"
)

type outputs struct {
	Rows         []json.RawMessage `json:"rows"`
	Row          json.RawMessage   `json:"row"`
	Value        json.RawMessage   `json:"value"`
	RowCount     int64             `json:"row_count"`
	RowsAffected int64             `json:"rows_affected"`
}

var errTooLarge = activities.NoRetry(fmt.Errorf(
	"the result is over the %d KiB that a step's outputs may hold: select less, or write it to a file or table with the copy step", model.MaxOutputs>>10))

// A result keeps as many rows as outputs can hold, and counts the rest.
type result struct {
	columns []table.Column
	rows    [][]table.Value
	count   int64
	size    int
}

func collect(rows table.Reader, mustFit bool) (result, error) {
	r := result{columns: rows.Columns()}
	err := table.Each(rows, func(row []table.Value) error {
		r.count++
		if r.size <= model.MaxOutputs {
			r.rows = append(r.rows, slices.Clone(row))
			r.size += len(r.object(len(r.rows)-1)) + len(",")
		}
		if mustFit && r.size > model.MaxOutputs {
			return errTooLarge
		}
		return nil
	})
	return r, err
}

func (r result) object(i int) json.RawMessage { return table.AppendObject(nil, r.columns, r.rows[i]) }

func (r result) outputs(affected int64) (outputs, error) {
	if err := table.CheckDistinct(r.columns); err != nil {
		return outputs{}, activities.NoRetry(fmt.Errorf("%w in the result: rename one with AS", err))
	}
	out := outputs{Rows: []json.RawMessage{}, RowCount: r.count, RowsAffected: affected}
	for i := range r.rows {
		out.Rows = append(out.Rows, r.object(i))
	}
	if len(r.rows) > 0 {
		out.Row, out.Value = out.Rows[0], r.rows[0][0].AppendJSON(nil)
	}
	// The worker would refuse them too, but only after the commit.
	text, err := json.Marshal(out)
	if len(text) > model.MaxOutputs {
		return outputs{}, errTooLarge
	}
	return out, err
}
