package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
)

func searchCommand() *cobra.Command {
	command := &cobra.Command{Use: "search TEXT", Short: "Find text in logs, in any case, the newest run first", Args: cobra.ExactArgs(1)}
	flags := command.Flags()
	dag := flags.String("dag", "", "only in the runs of this DAG")
	run := flags.String("run", "", "only in this run")
	state := flags.String("state", "", "only in runs in this state")
	worker := flags.String("worker", "", "only in runs with an attempt on this worker")
	since := flags.String("since", "", "only in runs created from this time on: a date, a time, or a duration ago such as 2h")
	until := flags.String("until", "", "only in runs created before this time")
	limit := flags.Int("limit", 50, "stop at this many lines; 0 is never")
	asJSON := jsonFlag(command)
	return withServer(command, nil, func(ctx context.Context, api *client.Client, args []string) error {
		filter := query("text", args[0], "dag", *dag, "run", *run, "state", *state, "worker", *worker)
		for name, text := range query("since", *since, "until", *until) {
			at, err := parseTime(text[0])
			if err != nil {
				return fmt.Errorf("--%s: %w", name, err)
			}
			filter.Set(name, at.Format(time.RFC3339Nano))
		}
		matches := []protocol.LogMatch{}
		for more := true; more; {
			found, err := client.Get[protocol.LogMatches](ctx, api, "/logs", filter)
			if err != nil {
				return err
			}
			matches, more = append(matches, found.Matches...), found.Before != ""
			if filter.Set("before", found.Before); *limit > 0 && len(matches) >= *limit {
				matches, more = matches[:*limit], false
			}
		}
		return present(*asJSON, matches, func() {
			rows := newTable("RUN", "STEP", "WHEN", "LINE")
			for _, match := range matches {
				rows.add(match.Run, orDash(model.Label(match.Step, match.Part)), clock(match.At), oneLine(match.Line))
			}
			rows.printOr("No log holds that text.")
		})
	})
}
