package validate

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/text/sqlfile"
	"github.com/rota/rota/internal/worker"
)

// ReadSQL gives the text of the file that a sql step names, by a clean path.
type ReadSQL func(step *dag.Step, name string) (string, error)

// What a ReadSQL may return.
var (
	// ErrUnknown says that the file cannot be checked here.
	ErrUnknown    = errors.New("the file is checked when the step runs")
	ErrNotShipped = errors.New("the project ships no such file; the path starts at the project's root, and the file must not be ignored")
)

// Beside reads SQL as the server's own worker will, for a DAG outside a project.
func Beside(definition string) ReadSQL {
	return func(step *dag.Step, name string) (string, error) {
		if step.Group != dag.LocalGroup || step.Dir != "" || filepath.IsAbs(name) {
			return "", ErrUnknown
		}
		text, err := sqlfile.Open(filepath.Join(filepath.Dir(definition), name))
		if errors.Is(err, fs.ErrNotExist) && len(step.Needs) > 0 { // A step before it may write the file.
			return "", ErrUnknown
		}
		return text, err
	}
}

// checkSQLFile checks a step whose input is sound as if the text of its file were its query.
func checkSQLFile(handler worker.Handler, step *dag.Step, read ReadSQL) []worker.InputError {
	literal, templated := step.With.Literal()
	var input map[string]json.RawMessage
	var name string
	if json.Unmarshal(literal, &input) != nil || json.Unmarshal(input["file"], &name) != nil || name == "" || path.IsAbs(name) || slices.Contains(templated, "file") {
		return nil
	}
	text, err := read(step, path.Clean(name))
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	switch {
	case errors.Is(err, ErrUnknown):
		return nil
	case err != nil:
		return []worker.InputError{{Path: "file", Message: name + ": " + err.Error()}}
	}
	delete(input, "file")
	input["query"], _ = json.Marshal(text + "\n") // Texts and what has been JSON always marshal.
	literal, _ = json.Marshal(input)
	faults := handler.Check(literal, templated)
	for i, fault := range faults {
		if fault.Path == "query" {
			faults[i] = worker.InputError{Path: "file", Message: name + ": " + fault.Message}
		} else if strings.HasPrefix(fault.Path, "args") {
			faults[i].Message += " (" + name + ")"
		}
	}
	return faults
}
