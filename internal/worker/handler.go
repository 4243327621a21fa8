// Package worker is the runtime that takes attempts from Temporal and runs their handlers.
// The server's own worker, `rota worker` and users' Go workers all use it.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/rota/rota/internal/model"
)

// Handler runs the steps that name it.
type Handler struct {
	Name string
	Run  func(context.Context, Attempt) (model.Outputs, error)
	// Check finds what is wrong in an input whose values at the templated paths are not known yet.
	Check func(input json.RawMessage, templated []string) []InputError
	// Writes, which may be nil, gives the local files that an input has the handler write, by the dotted paths of their keys.
	Writes func(input json.RawMessage) map[string]string
}

// Attempt is a claimed job, and the way back to the server.
type Attempt struct {
	model.Job
	Worker   string
	Recorder Recorder
}

// Recorder takes what a handler has to tell while it runs. It is safe for concurrent use.
type Recorder interface {
	io.Writer
	Progress(text string)
	// Checkpoint returns once the value is stored.
	Checkpoint(ctx context.Context, value json.RawMessage) error
}

// InputError is a fault at a dotted path in a handler's input.
type InputError struct {
	Path, Message string
}

func (e InputError) Error() string {
	if e.Path == "" {
		return "with: " + e.Message
	}
	return "with." + e.Path + ": " + e.Message
}

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks an error that trying again cannot mend.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// IsFinal reports whether err is, or wraps, an error from Final.
func IsFinal(err error) bool { return errors.As(err, new(finalError)) }
