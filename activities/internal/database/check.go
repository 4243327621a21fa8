package database

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/script"
)

// Query is SQL as a step's input gives it.
type Query struct {
	URL, Text string
	Args      json.RawMessage
	// Identifiers has the parts of the name for each {{key}}.
	Identifiers map[string][]string
	// TextPath and ArgsPath are where a fault is to be shown.
	TextPath, ArgsPath string
}

// Parse returns the statements, or an error from activities.Invalid.
// While the URL is a template, it accepts what any of the databases would.
func (q Query) Parse() ([]script.Statement, error) {
	var inText, inArgs error
	for _, dialect := range Dialects(q.URL) {
		statements, err := q.parse(dialect)
		switch {
		case err == nil:
			return statements, nil
		case errors.As(err, new(script.ArgsError)):
			inArgs = activities.Invalid(q.ArgsPath, "%v", err)
		default:
			inText = activities.Invalid(q.TextPath, "%v", err)
		}
	}
	return nil, cmp.Or(inArgs, inText)
}

func (q Query) parse(dialect script.Dialect) ([]script.Statement, error) {
	text, err := script.FillIdentifiers(dialect, q.Text, q.Identifiers)
	if err != nil {
		return nil, err
	}
	return script.Parse(dialect, text, q.Args)
}

// CheckURL returns an error from activities.Invalid for a bad database URL.
func CheckURL(path, url string) error {
	if _, err := ParseURL(url); err != nil {
		return activities.Invalid(path, "%v", err)
	}
	return nil
}
