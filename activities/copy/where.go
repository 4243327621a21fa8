package copystep

import (
	"strings"

	"github.com/rota/rota/activities/copy/internal/dbtable"
	"github.com/rota/rota/activities/internal/database"
)

func (in *input) condition() dbtable.Condition {
	return dbtable.Condition{SQL: in.Where, Args: in.Args}
}

func (in *input) checkWhere(f *faults) {
	if in.Where == "" {
		f.addIf(in.Args != nil, "args", "is only for where: those of a query are from.args")
		return
	}
	f.addIf(in.To.DB == "" || in.Mode != "replace" && !isTemplate(in.Mode), "where", "is only for a table with mode: replace, where it picks the rows to replace")
	statements, err := database.Query{URL: in.To.DB, Text: "SELECT 1" + in.condition().Clause(), Args: in.Args, TextPath: "where", ArgsPath: "args"}.Parse()
	*f = append(*f, err)
	f.addIf(len(statements) > 1 || strings.TrimSpace(in.Where) == "", "where", "must be one condition, such as day = :day")
}
