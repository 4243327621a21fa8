package script

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// environment leaves out the worker's own ROTA_ variables, which hold its credentials.
func environment(inherited []string, step *activities.Step, outputFile string) []string {
	env := slices.DeleteFunc(inherited, func(variable string) bool {
		return strings.HasPrefix(variable, "ROTA_") || strings.HasPrefix(variable, "PARAM_")
	})
	set := func(name, value string) { env = append(env, name+"="+value) }
	set("PYTHONUNBUFFERED", "1") // Or Python's output reaches the log only when it exits.
	set("PWD", step.Dir)
	for name, value := range step.Env {
		set(name, value)
	}
	for name, value := range step.Params {
		set(dag.ParamVariable(name), value)
	}
	set("ROTA_DAG", step.DAG)
	set("ROTA_RUN_ID", step.RunID)
	set("ROTA_STEP", step.Name)
	set("ROTA_ATTEMPT", strconv.Itoa(step.Attempt))
	set("ROTA_WORKER", step.Worker)
	set("ROTA_IDEMPOTENCY_KEY", step.IdempotencyKey)
	set("ROTA_SCHEDULED_AT", model.Stamp(step.ScheduledAt))
	set("ROTA_DATE", step.Date)
	set("ROTA_INTERVAL_START", model.Stamp(step.IntervalStart))
	set("ROTA_INTERVAL_END", model.Stamp(step.IntervalEnd))
	set("ROTA_SHARD_INDEX", strconv.Itoa(step.Shard.Index))
	set("ROTA_SHARD_TOTAL", strconv.Itoa(step.Shard.Total))
	set("ROTA_SHARD_PARAM", step.Shard.Param)
	set("ROTA_OUTPUT", outputFile)
	if step.Root != "" {
		set("ROTA_ROOT", step.Root)
	}
	if step.Item != nil {
		set("ROTA_ITEM", model.Text(step.Item))
	}
	return env
}
