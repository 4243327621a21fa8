package copystep

import (
	"context"
	"errors"
	"fmt"

	"github.com/rota/rota/activities/copy/internal/dbtable"
	"github.com/rota/rota/activities/internal/table"
)

func (in *input) replacesTable() bool { return in.Mode == "replace" && in.To.File == "" }

// checkRowCount refuses a source with fewer rows than min_rows. An empty file or table is more often
// a failed delivery than a wish to empty the target; a query may well select nothing.
func (in *input) checkRowCount(count int64) error {
	switch {
	case in.MinRows != nil && count < *in.MinRows:
		return fmt.Errorf("min_rows is %d, but the source has %d", *in.MinRows, count)
	case in.MinRows == nil && count == 0 && in.replacesTable() && in.From.Query == "":
		return errors.New("the source has no rows, so replace would leave the table empty: to allow that, set min_rows: 0")
	}
	return nil
}

// checkMissingColumns refuses a source that lacks a column which holds values and has no default.
func (in *input) checkMissingColumns(ctx context.Context, target *dbtable.Table, loaded []table.Column) error {
	fails := in.MissingColumns == "fail" || in.MissingColumns == "" && in.replacesTable()
	if !fails || len(loaded) == 0 { // A source with no columns has no rows either.
		return nil
	}
	name, err := target.FilledColumnOutside(ctx, table.Names(loaded))
	if name != "" {
		return fmt.Errorf("the source has no column %q, which holds values in the table and has no default: to load NULL into it, set missing_columns: default", name)
	}
	return err
}
