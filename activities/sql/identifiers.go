package sqlstep

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// longestOnPostgres is in bytes. PostgreSQL cuts a longer name short, so that two could be one table.
const longestOnPostgres = 63

// names gives the parts of each identifier. It gives them for a faulty one too, so that the SQL can still be checked.
func (in *input) names() (names map[string][]string, err error) {
	names = make(map[string][]string, len(in.Identifiers))
	for _, key := range slices.Sorted(maps.Keys(in.Identifiers)) {
		path, raw := "identifiers."+key, in.Identifiers[key]
		var list []json.RawMessage
		if json.Unmarshal(raw, &list) != nil || len(list) == 0 {
			name, fault := nameOf(path, raw)
			names[key] = strings.Split(name, ".")
			if fault == nil {
				fault = in.checkParts(path, names[key]...)
			}
			err = errors.Join(err, fault)
		}
		for i, item := range list {
			path := fmt.Sprint(path, ".", i)
			part, fault := nameOf(path, item)
			if names[key] = append(names[key], part); fault == nil {
				fault = in.checkParts(path, part)
			}
			err = errors.Join(err, fault)
		}
	}
	return names, err
}

func nameOf(path string, raw json.RawMessage) (string, error) {
	value := table.FromJSON(raw)
	if value.Kind == table.Null || value.Kind == table.JSON {
		return "", activities.Invalid(path, "must be a name, or a list of its parts such as [mart, orders]")
	}
	return value.Text, nil
}

func (in *input) checkParts(path string, parts ...string) error {
	for _, part := range parts {
		switch {
		case part == "":
			return activities.Invalid(path, "a name, or a part of it between dots, cannot be empty")
		case strings.ContainsFunc(part, unicode.IsControl):
			return activities.Invalid(path, "a name cannot hold a line break or another control character")
		case len(part) > longestOnPostgres && slices.Equal(database.Dialects(in.DB), []script.Dialect{script.Postgres}):
			return activities.Invalid(path, "PostgreSQL allows a name %d bytes, and this has %d", longestOnPostgres, len(part))
		}
	}
	return nil
}
