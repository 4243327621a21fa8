package sqlstep

import (
	"encoding/json"
	"errors"
	"regexp"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

type input struct {
	DB    string `json:"db" validate:"required"`
	Query string `json:"query"`
	// Script is another name for Query.
	Script      string          `json:"script"`
	Args        json.RawMessage `json:"args"`
	Expect      json.RawMessage `json:"expect"`
	Transaction *bool           `json:"transaction"`

	AssumeTimezone string `json:"assume_timezone"`
}

func (in *input) Validate() error {
	_, inScript := in.statements()
	_, inExpect := parseExpect(in.Expect)
	_, inZone := table.ParseZone(in.AssumeTimezone)
	if inZone != nil {
		inZone = activities.Invalid("assume_timezone", "%v", inZone)
	}
	return errors.Join(database.CheckURL("db", in.DB), inScript, inExpect, inZone)
}

func (in *input) inTransaction() bool { return in.Transaction == nil || *in.Transaction }

var enablesForeignKeys = regexp.MustCompile(`(?im)^\s*pragma\s+foreign_keys\s*[=(]\s*'?(on|1|true|yes)\b`)

func (in *input) statements() ([]script.Statement, error) {
	query := database.Query{URL: in.DB, Text: in.Query, Args: in.Args, TextPath: "query", ArgsPath: "args"}
	switch {
	case in.Query == "" && in.Script == "":
		return nil, activities.Invalid("query", "is required")
	case in.Query != "" && in.Script != "":
		return nil, activities.Invalid("script", "is another name for query: give one of them")
	case in.Script != "":
		query.Text, query.TextPath = in.Script, "script"
	}
	statements, err := query.Parse()
	for _, statement := range statements {
		if statement.ControlsTransaction() && in.inTransaction() {
			return nil, activities.Invalid(query.TextPath, "line %d: the step begins and commits the transaction: remove this statement, or set transaction: false", statement.Line)
		}
		if enablesForeignKeys.MatchString(statement.SQL) && in.inTransaction() {
			return nil, activities.Invalid(query.TextPath, "line %d: SQLite ignores this in a transaction: end db with ?_pragma=foreign_keys(1) instead", statement.Line)
		}
	}
	return statements, err
}
