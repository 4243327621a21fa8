package sqlstep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/poll"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
	"github.com/rota/rota/internal/model"
)

// Sensor looks after the steps that say `wait: {sql: ...}`.
var Sensor = activities.Func(model.QuerySensor, sense)

type sensorInput struct {
	SQL    string          `json:"sql"`
	DB     string          `json:"db" validate:"required"`
	Args   json.RawMessage `json:"args"`
	Expect json.RawMessage `json:"expect"`
	Every  time.Duration   `json:"every"`

	AssumeTimezone string `json:"assume_timezone"`
}

func (in *sensorInput) Validate() error {
	_, inQuery := in.statement()
	return errors.Join(inQuery, checkSettings(in.DB, in.Expect, in.AssumeTimezone))
}

func (in *sensorInput) statement() (script.Statement, error) {
	statements, err := database.Query{URL: in.DB, Text: in.SQL, Args: in.Args, TextPath: "sql", ArgsPath: "args"}.Parse()
	if err != nil {
		return script.Statement{}, err
	}
	if len(statements) != 1 || statements[0].ChangesRows() {
		return script.Statement{}, activities.Invalid("sql", "must be one statement that only reads")
	}
	return statements[0], nil
}

const waitingForAnswer = "waiting for the query's answer"

func sense(ctx context.Context, step *activities.Step, in sensorInput) (out outputs, err error) {
	if step.Dir == "" && database.IsRelative(in.DB) {
		return out, activities.NoRetry(errors.New("wait.db is a relative path, and a wait in a project has no folder: make it absolute, or set an absolute dir"))
	}
	err = poll.Until(ctx, step, in.DB, waitingForAnswer, cmp.Or(in.Every, poll.DefaultEvery), func(ctx context.Context) (poll.Sight, error) {
		found, lack, err := in.ask(ctx, step)
		switch {
		case database.Refused(err):
			return poll.Sight{}, activities.NoRetry(err)
		case err != nil || lack != "":
			return poll.Sight{Reason: waitingForAnswer + ": " + lack}, err
		}
		out, err = found.outputs(0)
		return poll.Sight{}, err
	})
	return out, err
}

// ask runs the query on a connection of its own, and says what its answer lacks.
func (in *sensorInput) ask(ctx context.Context, step *activities.Step) (_ result, lack string, err error) {
	session, err := database.Open(ctx, step, in.DB, database.Extract)
	if err != nil {
		return result{}, "", err
	}
	defer session.Close()
	r := runner{session: session, step: step}
	statement, _ := in.statement() // Validate has passed all three.
	r.expected, _ = parseExpect(in.Expect)
	session.AssumedZone, _ = table.ParseZone(in.AssumeTimezone)
	if err := r.execute(ctx, statement, false); err != nil {
		return result{}, "", err
	}
	switch unmet := checkAll(r.expected, r.result, 0, session.AssumedZone); {
	case unmet != nil:
		lack = unmet.Error()
	case r.expected != nil:
	case r.result.count == 0:
		lack = "it gives no rows"
	case !isTrue(r.result.rows[0][0]):
		lack = "it gives " + r.result.rows[0][0].String()
	}
	return r.result, lack, nil
}

func isTrue(v table.Value) bool {
	text := strings.ToLower(strings.TrimSpace(v.Text))
	if v.Kind == table.Binary { // MySQL's BIT(1).
		return strings.Trim(v.Text, "\x00") != ""
	}
	return !slices.Contains([]string{"false", "f"}, text) && strings.Trim(text, "-0.") != ""
}
