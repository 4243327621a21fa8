package sqlstep

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/internal/text/sqlfile"
)

// load gives the statements of the query or the file. In a project, a file's path starts at the root, whatever dir says.
func (in *input) load(step *activities.Step) ([]script.Statement, error) {
	if in.File == "" {
		statements, err := in.statements(in.text())
		return statements, activities.NoRetry(err)
	}
	path := in.File
	if !filepath.IsAbs(path) {
		path = filepath.Join(cmp.Or(step.Root, step.Dir), path)
	}
	text, err := sqlfile.Open(path)
	if err != nil { // Another worker may have it.
		return nil, fmt.Errorf("with.file: %s: %w", in.File, cmp.Or(errors.Unwrap(err), err))
	}
	statements, err := in.statements("file", text)
	if err != nil {
		return nil, activities.NoRetry(fmt.Errorf("%s: %w", in.File, err))
	}
	return statements, nil
}

// refuseClientCommand names what psql and mysql take for themselves, which files that were written for them often hold.
func refuseClientCommand(path string, statement script.Statement) error {
	first, _, _ := strings.Cut(statement.SQL, " ")
	switch {
	case strings.HasPrefix(first, `\`):
		return activities.Invalid(path, "line %d: this is a command of psql, and not SQL: remove it", statement.Line)
	case strings.EqualFold(first, "DELIMITER"):
		return activities.Invalid(path, "line %d: DELIMITER is not needed: remove it, and end each statement with ;", statement.Line)
	}
	return nil
}
