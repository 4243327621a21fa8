package store

import (
	"strings"

	"github.com/rota/rota/internal/model"
)

// A step's outputs can come to gigabytes, so these never hold them all.

// PartOutcomes is Parts with only the index, the state and the reason of each.
func (r *Reader) PartOutcomes(run, step string) ([]model.Part, error) {
	return all[model.Part](r, `SELECT part, state, reason FROM parts WHERE run_id = ? AND step = ? ORDER BY part`, run, step)
}

// PartsToRetry is Parts, but those that have succeeded lack their outputs, and so must not be saved.
func (r *Reader) PartsToRetry(run, step string) ([]model.Part, error) {
	columns := strings.NewReplacer(
		", outputs", ", CASE state WHEN 'succeeded' THEN 'null' ELSE outputs END AS outputs",
		", sealed_outputs", ", CASE WHEN state <> 'succeeded' THEN sealed_outputs END AS sealed_outputs",
	).Replace(strings.Join(parts.columns, ", "))
	return all[model.Part](r.lockRun(run), `SELECT `+columns+` FROM parts WHERE run_id = ? AND step = ? ORDER BY part`, run, step)
}

// EachOutputs visits the parts of a step in order, each with only its index and outputs.
func (r *Reader) EachOutputs(run, step string, visit func(model.Part) error) error {
	const pageBytes = 8 << 20
	for from, p := 0, newPager(); ; {
		page, err := all[model.Part](r, `SELECT part, outputs, sealed_outputs FROM parts
			WHERE run_id = ? AND step = ? AND part >= ? ORDER BY part LIMIT ?`, run, step, from, p.rows)
		if err != nil {
			return err
		}
		for _, part := range page {
			if err := visit(part); err != nil {
				return err
			}
			size := len(part.SealedOutputs)
			for name, value := range part.Outputs {
				size += len(name) + len(value)
			}
			from = part.Index + 1
			p.saw(size)
		}
		if len(page) < p.rows {
			return nil
		}
		p.aimAt(pageBytes)
	}
}

// A pager sizes the pages of a query whose rows may be tiny or large, by the rows that it has seen.
type pager struct{ rows, largest int }

func newPager() pager { return pager{rows: 16, largest: 1} }

func (p *pager) saw(size int) { p.largest = max(p.largest, size) }

func (p *pager) aimAt(bytes int) { p.rows = min(bytes/p.largest+1, 4*p.rows, 1024) }
