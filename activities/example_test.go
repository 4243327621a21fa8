package activities_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/activitytest"
)

type greeting struct {
	Name string `json:"name" validate:"required"`
}

type reply struct {
	Text string `json:"text"`
}

func greet(_ context.Context, step *activities.Step, in greeting) (reply, error) {
	step.Log.Info("greeting", "date", step.Date)
	return reply{"Hello, " + in.Name}, nil
}

// A whole worker. A step reaches it with `uses: greet`, `group: demo` and `with: {name: ...}`.
func ExampleRun() {
	config := activities.Config{Server: "http://127.0.0.1:7682", Group: "demo"} // The token is in ROTA_TOKEN.
	if err := activities.Run(context.Background(), config, activities.Func("greet", greet)); err != nil {
		log.Fatal(err)
	}
}

// A handler is tested with no server.
func ExampleFunc() {
	handler := activities.Func("greet", greet)
	result := activitytest.Run[reply](context.Background(), handler, activitytest.Attempt{With: greeting{"Ada"}})
	fmt.Print(result.Outputs.Text, "\n", result.Log)

	result = activitytest.Run[reply](context.Background(), handler, activitytest.Attempt{})
	fmt.Println(result.Err, result.NoRetry)
	// Output:
	// Hello, Ada
	// level=INFO msg=greeting date=2027-01-01
	// with.name: is required true
}

// The second attempt carries on where the first saved its checkpoint.
func ExampleDataflow() {
	backlog := []string{"a", "b", "c", "d", "e"}
	handler := activities.Func("send", func(ctx context.Context, step *activities.Step, _ activities.None) (activities.None, error) {
		done := 0
		if err := step.LoadCheckpoint(&done); err != nil {
			return activities.None{}, err
		}
		_, err := activities.Dataflow[string]{
			Fetch: func(context.Context) ([]string, error) { return backlog[done:min(done+2, len(backlog))], nil },
			Process: func(ctx context.Context, batch []string) error {
				if step.Attempt == 1 && done > 0 {
					return errors.New("the bank is away")
				}
				fmt.Println("attempt", step.Attempt, "sends", batch)
				done += len(batch)
				return step.SaveCheckpoint(ctx, done)
			},
		}.Run(ctx, step)
		return activities.None{}, err
	})
	first := activitytest.Run[activities.None](context.Background(), handler, activitytest.Attempt{})
	second := activitytest.Run[activities.None](context.Background(), handler, activitytest.Attempt{Number: 2, Checkpoint: first.Checkpoint})
	fmt.Println(first.Err, second.Progress)
	// Output:
	// attempt 1 sends [a b]
	// attempt 2 sends [c d]
	// attempt 2 sends [e]
	// the bank is away [2 processed 3 processed]
}

// In a project, a handler finds its files and leaves its own by Path.
func ExampleStep_Path() {
	handler := activities.Func("shout", func(_ context.Context, step *activities.Step, _ activities.None) (activities.None, error) {
		text, err := os.ReadFile(step.Path("in.txt"))
		if err != nil {
			return activities.None{}, err
		}
		return activities.None{}, os.WriteFile(step.Path("out.txt"), bytes.ToUpper(text), 0o600)
	})
	attempt := activitytest.Attempt{Files: fstest.MapFS{"in.txt": {Data: []byte("hello")}}, Produces: []string{"out.txt"}}
	fmt.Printf("%s\n", activitytest.Run[activities.None](context.Background(), handler, attempt).Files["out.txt"])

	attempt.Produces = []string{"report.txt"}
	fmt.Println(activitytest.Run[activities.None](context.Background(), handler, attempt).Err)
	// Output:
	// HELLO
	// the step did not make report.txt (paths are relative to the project's root)
}
