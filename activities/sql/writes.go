package sqlstep

import (
	"slices"

	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
)

// Writes names a SQLite database's file, unless all the SQL is in the step, and only selects.
func (in *input) Writes() map[string]string {
	file := database.FileOf(in.DB)
	if file == "" {
		return nil
	}
	if statements, err := in.statements(in.text()); in.File == "" && err == nil && !slices.ContainsFunc(statements, func(s script.Statement) bool { return !s.Selects() }) {
		return nil
	}
	return map[string]string{"db": file}
}
