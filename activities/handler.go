package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/worker"
)

// Handler is a function that steps can name in `uses`. Func makes one.
type Handler = worker.Handler

// None is the input or the output of a handler that has none.
type None struct{}

// Func makes a handler of a typed function.
//
// In receives the step's `with`, by its json tags. Text that spells a number, a boolean or a duration
// is accepted for one, a single value for a list of one, and an unknown key is an error.
// The input is then checked by its validate tags (go-playground/validator) and, if *In has one,
// by its method Validate() error. Bad input fails the step without retry, and fn is not called.
//
// If *In has a method Writes() map[string]string, that names the local files that the handler will write, by their keys in `with`.
// In a project, a step that would leave one in its folder without listing it under `produces` then fails before fn is called.
//
// Out is a struct or a map. Each of its JSON fields becomes an output of the step.
//
// ctx ends when the step is cancelled or times out, and fn should then return soon.
func Func[In, Out any](name string, fn func(ctx context.Context, step *Step, in In) (Out, error)) Handler {
	return Handler{
		Name: name,
		Run: func(ctx context.Context, attempt worker.Attempt) (model.Outputs, error) {
			in, faults := readInput[In](attempt.Input)
			if len(faults) > 0 {
				return nil, NoRetry(joinFaults(faults))
			}
			out, err := fn(ctx, newStep(attempt), in)
			if err != nil {
				return nil, err
			}
			return writeOutputs(out)
		},
		Check: func(input json.RawMessage, templated []string) []worker.InputError {
			_, faults := readInput[In](input)
			return slices.DeleteFunc(faults, func(fault worker.InputError) bool {
				return slices.ContainsFunc(templated, func(path string) bool { return within(fault.Path, path) })
			})
		},
		Writes: writesOf[In](),
	}
}

type writer interface{ Writes() map[string]string }

func writesOf[In any]() func(json.RawMessage) map[string]string {
	if _, writes := any(new(In)).(writer); !writes {
		return nil
	}
	return func(input json.RawMessage) map[string]string {
		in, _ := readInput[In](input) // Run and Check report its faults.
		return any(&in).(writer).Writes()
	}
}

// NoRetry marks an error that trying again cannot mend: the step fails, whatever its `retry` says.
func NoRetry(err error) error { return worker.Final(err) }

// Invalid is the error for an input's Validate method to return, alone or through errors.Join.
// The path, such as "from.file", lets `rota validate` point at the line.
func Invalid(path, format string, args ...any) error {
	return worker.InputError{Path: path, Message: fmt.Sprintf(format, args...)}
}

func within(path, parent string) bool {
	return parent == "" || path == parent || strings.HasPrefix(path, parent+".")
}

func joinFaults(faults []worker.InputError) error {
	messages := make([]string, len(faults))
	for i, fault := range faults {
		messages[i] = fault.Error()
	}
	return errors.New(strings.Join(messages, "; "))
}

func writeOutputs(out any) (outputs model.Outputs, err error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(out); err != nil {
		return nil, NoRetry(fmt.Errorf("the handler's output cannot be written as JSON: %w", err))
	}
	if json.Unmarshal([]byte(text.String()), &outputs) != nil {
		return nil, NoRetry(fmt.Errorf("the handler's output must be a struct or a map, not %T", out))
	}
	return outputs, nil
}
