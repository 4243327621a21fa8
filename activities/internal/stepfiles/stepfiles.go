// Package stepfiles joins a step to the package location.
package stepfiles

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/internal/location"
	"github.com/rota/rota/internal/model"
)

// Faults turns those of a mapping, such as from, into an error for an input's Validate method.
func Faults(mapping string, faults []location.Fault) error {
	var all []error
	for _, fault := range faults {
		all = append(all, activities.Invalid(strings.TrimPrefix(mapping+"."+fault.Key, "."), "%s", fault.Message))
	}
	return errors.Join(all...)
}

// Final marks an error that needs a person, so that the step is not retried. A server may lock out a user who keeps trying.
func Final(err error) error {
	if location.Refused(err) {
		return activities.NoRetry(err)
	}
	return err
}

// CheckFresh is Step.CheckFresh for the files that a selection has found.
func CheckFresh(step *activities.Step, selection location.Selection, found []location.File) error {
	for i, file := range found {
		written := selection.Name
		if selection.List != nil {
			written = selection.List[i].Path
		}
		if location.IsRemote(written) || filepath.IsAbs(written) {
			continue
		}
		if relative, err := filepath.Rel(step.Dir, file.Path); err == nil {
			if err := step.CheckFresh(relative); err != nil {
				return err
			}
		}
	}
	return nil
}

// InFolder reports whether a whole name is in the attempt's own folder, which only a step of a project has.
func InFolder(step *activities.Step, name string) bool {
	return step.Root != "" && strings.HasPrefix(name+"/", step.Root+"/")
}

// Lasting gives a whole name as a later step can use it. That step has another folder, so a name in this one is made relative.
func Lasting(step *activities.Step, name string) string {
	if relative, err := filepath.Rel(step.Dir, name); err == nil && InFolder(step, name) {
		return relative
	}
	return name
}

// LastingFile is Lasting for a file. One in the attempt's folder has no version, since each folder has its own copy.
func LastingFile(step *activities.Step, file location.File) location.File {
	if InFolder(step, file.Path) {
		file.Path, file.Version = Lasting(step, file.Path), ""
	}
	return file
}

// Write is location.Client.Write on a connection of its own, and returns the Lasting name.
func Write(ctx context.Context, step *activities.Step, name string, connection location.Connection, fill func(io.Writer) error) (string, error) {
	client := &location.Client{Dir: step.Dir, Connection: connection}
	defer client.Close()
	name, err := client.Write(ctx, name, fill)
	return Lasting(step, name), err
}

// FitsOutputs reports whether a value is small enough for a step's outputs, or for its checkpoint.
func FitsOutputs(value any) bool {
	text, err := json.Marshal(value)
	return err == nil && len(text) <= model.MaxOutputs
}
