package dag

import (
	"fmt"
	"slices"
	"strings"
)

// synonyms holds other tools' words for our keys.
var synonyms = map[string][]string{
	"after": {"needs"}, "dependencies": {"needs"}, "depends": {"needs"}, "depends_on": {"needs"},
	"dependson": {"needs"}, "deps": {"needs"}, "requires": {"needs"}, "upstream": {"needs"},
	"bash": {"run"}, "bash_command": {"run"}, "cmd": {"run"}, "command": {"run"}, "commands": {"run"}, "script": {"run"},
	"retries": {"retry", "attempts"}, "retry_policy": {"retry"}, "retrypolicy": {"retry"},
	"limit": {"attempts"}, "max_attempts": {"attempts"}, "interval": {"every", "delay"},
	"cron": {"schedule"}, "schedules": {"schedule"}, "schedule_interval": {"schedule"}, "triggers": {"schedule"}, "on": {"schedule"},
	"fixed_rate": {"every"}, "fixedrate": {"every"}, "fixed_delay": {"delay"}, "fixeddelay": {"delay"},
	"tz": {"timezone"}, "zone": {"timezone"}, "catchup": {"misfire"}, "start_date": {"start"}, "end_date": {"end"},
	"jobs": {"steps"}, "tasks": {"steps"}, "id": {"name"}, "dag_id": {"name"}, "labels": {"tags"},
	"args": {"with"}, "inputs": {"params", "with"}, "parameters": {"params", "with"}, "params": {"with"},
	"artifacts": {"produces"}, "output_files": {"produces"}, "outputfiles": {"produces"},
	"condition": {"if"}, "preconditions": {"if"}, "when": {"if"},
	"environment": {"env"}, "variables": {"env"}, "executor": {"uses"}, "handler": {"uses"},
	"cwd": {"dir"}, "workdir": {"dir"}, "working_dir": {"dir"}, "working_directory": {"dir"}, "workingdir": {"dir"},
	"loop": {"for_each"}, "matrix": {"for_each"}, "with_items": {"for_each"},
	"concurrency": {"max_running", "max_parallel"}, "max_active_runs": {"max_running"},
	"queue": {"group"}, "runs_on": {"group"}, "allow_failure": {"continue_on_error"},
	"execution_timeout": {"timeout"}, "timeout_minutes": {"timeout"}, "choices": {"enum"}, "options": {"enum"},
}

// misplaced says where a key belongs that people expect somewhere else.
var misplaced = map[string]string{
	"env":      "set it on a step, or under defaults",
	"retry":    "set it on a step, or under defaults",
	"timezone": "set it beside cron, as in schedule: {cron: ..., timezone: ...}",
	"required": "a parameter with no default is required",
	"outputs":  `a script sets outputs by writing name=value lines to "$ROTA_OUTPUT"`,
}

func (r *report) keyHint(word string, known keys) string {
	for _, key := range synonyms[strings.ReplaceAll(strings.ToLower(word), "-", "_")] {
		if _, ok := known[key]; ok {
			return fmt.Sprintf("; did you mean %q?", key)
		}
	}
	if advice, ok := misplaced[word]; ok {
		return "; " + advice
	}
	if strings.ContainsAny(word, ":：") {
		return "; a key ends with a plain colon and a space"
	}
	if strings.ContainsAny(word, "\u00a0\u3000") {
		return "; it holds a no-break or full-width space"
	}
	names := known.names()
	if hint := r.hint(word, slices.Values(names)); hint != "" {
		return hint
	}
	return "; expected " + oneOf(names)
}
