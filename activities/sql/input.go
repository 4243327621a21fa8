package sqlstep

import (
	"encoding/json"
	"errors"
	"regexp"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
	"github.com/rota/rota/internal/text/localpath"
)

type input struct {
	DB    string `json:"db" validate:"required"`
	Query string `json:"query"`
	// Script is another name for Query.
	Script      string                     `json:"script"`
	File        string                     `json:"file"`
	Args        json.RawMessage            `json:"args"`
	Identifiers map[string]json.RawMessage `json:"identifiers"`
	Expect      json.RawMessage            `json:"expect"`
	Transaction *bool                      `json:"transaction"`

	AssumeTimezone string `json:"assume_timezone"`
}

func (in *input) Validate() error {
	_, inNames := in.names()
	return errors.Join(in.checkText(), inNames, checkSettings(in.DB, in.Expect, in.AssumeTimezone))
}

func checkSettings(db string, expect json.RawMessage, zone string) error {
	_, inExpect := parseExpect(expect)
	_, inZone := table.ParseZone(zone)
	if inZone != nil {
		inZone = activities.Invalid("assume_timezone", "%v", inZone)
	}
	return errors.Join(database.CheckURL("db", db), inExpect, inZone)
}

func (in *input) inTransaction() bool { return in.Transaction == nil || *in.Transaction }

var enablesForeignKeys = regexp.MustCompile(`(?im)^\s*pragma\s+foreign_keys\s*[=(]\s*'?(on|1|true|yes)\b`)

// text gives the SQL that is written in the step, and its key.
func (in *input) text() (path, text string) {
	if in.Script != "" {
		return "script", in.Script
	}
	return "query", in.Query
}

func (in *input) checkText() error {
	switch path, text := in.text(); {
	case text == "" && in.File == "":
		return activities.Invalid("query", "is required, or else file")
	case in.Query != "" && in.Script != "":
		return activities.Invalid("script", "is another name for query: give one of them")
	case text != "" && in.File != "":
		return activities.Invalid("file", "takes the place of %s: give one of them", path)
	case in.File == "":
		_, err := in.statements(path, text)
		return err
	}
	if err := localpath.Check(in.File); err != nil {
		return activities.Invalid("file", "%v", err)
	}
	return nil
}

func (in *input) statements(path, text string) ([]script.Statement, error) {
	names, _ := in.names() // Validate reports their faults.
	query := database.Query{URL: in.DB, Text: text, Args: in.Args, Identifiers: names, TextPath: path, ArgsPath: "args"}
	statements, err := query.Parse()
	for _, statement := range statements {
		if err := refuseClientCommand(path, statement); err != nil {
			return nil, err
		}
		if statement.ControlsTransaction() && in.inTransaction() {
			return nil, activities.Invalid(query.TextPath, "line %d: the step begins and commits the transaction: remove this statement, or set transaction: false", statement.Line)
		}
		if enablesForeignKeys.MatchString(statement.SQL) && in.inTransaction() {
			return nil, activities.Invalid(query.TextPath, "line %d: SQLite ignores this in a transaction: end db with ?_pragma=foreign_keys(1) instead", statement.Line)
		}
	}
	return statements, err
}
