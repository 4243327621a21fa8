package validate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/builtin"
	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/filewait"
	"github.com/rota/rota/internal/location"
	"github.com/rota/rota/internal/model"
)

// checkWait asks the handler that would look for a file, or run a query.
func checkWait(definition *dag.Definition, step *dag.Step) (faults dag.Faults) {
	wait, name, at := step.Wait, model.FileSensor, "steps."+step.Name+".wait"
	switch {
	case (wait.File == "") == (wait.SQL == ""):
		return nil
	case wait.SQL != "":
		name = model.QuerySensor
	case definition.Project != nil && isRelative(wait.File) && isRelative(step.Dir):
		faults = append(faults, definition.Fault(at+".file", filewait.NoFolder))
	}
	handler := builtin.Handlers[slices.IndexFunc(builtin.Handlers, func(h activities.Handler) bool { return h.Name == name })]
	for _, fault := range handler.Check(wait.Input().Literal()) {
		faults = append(faults, definition.Fault(strings.TrimSuffix(at+"."+fault.Path, "."), "wait"+strings.TrimPrefix(fault.Error(), "with")))
	}
	return append(faults, checkCredentials(definition, at, wait.Input())...)
}

// isRelative is false for a name whose start is not known yet.
func isRelative(name dag.Template) bool {
	return !filepath.IsAbs(string(name)) && !location.IsRemote(string(name)) && !strings.HasPrefix(string(name), "${{")
}
