package temporal

import (
	"cmp"
	"errors"

	"go.temporal.io/api/serviceerror"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/rota/rota/internal/model"
)

// ErrorOf gives the error with which an activity or a workflow returns a result, which is nil for a success.
func ErrorOf(result model.Result) error {
	switch result.State {
	case model.Succeeded:
		return nil
	case model.Cancelled:
		return sdk.NewCanceledError(result)
	}
	return failure(result)
}

func failure(result model.Result) error {
	return sdk.NewApplicationErrorWithOptions(cmp.Or(result.Reason, "no worker answered for this activity"), cmp.Or(string(result.State), "unanswered"),
		sdk.ApplicationErrorOptions{NonRetryable: true, Details: []any{result}})
}

// ResultOf is the inverse of ErrorOf. It gives the zero result for any other error.
func ResultOf(err error) (result model.Result) {
	if failed, ok := errors.AsType[*sdk.ApplicationError](err); ok && failed.HasDetails() {
		_ = failed.Details(&result)
	} else if cancelled, ok := errors.AsType[*sdk.CanceledError](err); ok && cancelled.HasDetails() {
		_ = cancelled.Details(&result)
	}
	return result
}

// Complete ends an activity with a result, by one of the client's ways to do so.
func Complete(result model.Result, complete func(value any, failure error) error) error {
	err := complete(result, ErrorOf(result))
	// A worker can hear of a cancel before the workflow has, and Temporal then wants a failure.
	if result.State == model.Cancelled && errors.As(err, new(*serviceerror.InvalidArgument)) {
		return complete(nil, failure(result))
	}
	return err
}
