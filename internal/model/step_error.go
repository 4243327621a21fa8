package model

import (
	"errors"
	"fmt"
)

// StepError is a fault in the user's DAG or data. It fails a step for good, while the server tries again after any other error.
type StepError struct{ Err error }

func (e StepError) Error() string { return e.Err.Error() }

// StepErrorf formats one.
func StepErrorf(format string, args ...any) error { return StepError{fmt.Errorf(format, args...)} }

// AsFailure turns a StepError into an outcome.
func AsFailure(err error) (Outcome, bool) {
	if fault, ok := errors.AsType[StepError](err); ok {
		return Outcome{State: Failed, Reason: fault.Error(), Final: true}, true
	}
	return Outcome{}, false
}
