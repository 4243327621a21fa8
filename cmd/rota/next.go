package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/scheduler"
	"github.com/rota/rota/scheduler/calendar"
	"github.com/rota/rota/scheduler/cron"
)

const maxPreview = 100_000

type preview struct {
	dialect, timezone, after, environment string
	count                                 int
}

func nextCommand() *cobra.Command {
	var p preview
	command := &cobra.Command{
		Use:     "next EXPR|FILE",
		Short:   "Show when a cron expression or a DAG's schedule will fire",
		Example: "  rota next '0 0 9 ? * MON#1' --timezone Europe/Paris\n  rota next orders.yaml -n 20",
		Args:    oneArgument("put the expression in quotes, as in '*/5 * * * *'"),
	}
	flags := command.Flags()
	flags.StringVar(&p.dialect, "dialect", "", "how to read an expression: unix, spring or quartz")
	flags.StringVar(&p.timezone, "timezone", "", "the zone of an expression (default UTC), or the one to show a file's times in")
	flags.StringVar(&p.after, "after", "", "a date or time to start after (default now)")
	flags.StringVar(&p.environment, "env", "", environmentUsage)
	flags.IntVarP(&p.count, "count", "n", 5, "how many times to show")
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		times, err := p.times(args[0])
		if err != nil {
			return err
		}
		stamps := make([]string, len(times))
		for i, t := range times {
			stamps[i] = t.Format(time.RFC3339)
		}
		return present(*asJSON, stamps, func() {
			for i, t := range times {
				fmt.Println(stamps[i], paint(dim, t.Format("Mon")))
			}
			if len(times) == 0 {
				say("It has no time left to fire at.")
			} else if len(times) < p.count {
				say("It does not fire after that.")
			}
		})
	}
	return command
}

func (p preview) times(subject string) ([]time.Time, error) {
	if p.count < 1 || p.count > maxPreview {
		return nil, fmt.Errorf("-n must be from 1 to %d", maxPreview)
	}
	zone, err := time.LoadLocation(p.timezone)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone's name, such as Europe/Paris", p.timezone)
	}
	extension := strings.ToLower(filepath.Ext(subject))
	if info, err := os.Stat(subject); err == nil && !info.IsDir() || extension == ".yaml" || extension == ".yml" {
		return p.ofFile(subject, zone)
	}
	schedule, err := cron.Parse(subject, cron.Dialect(p.dialect))
	if err != nil {
		return nil, err
	}
	at, err := p.start(zone)
	var times []time.Time
	for ok := err == nil; ok && len(times) < p.count; {
		if at, ok = schedule.Next(at, zone); ok {
			times = append(times, at.In(zone))
		}
	}
	return times, err
}

func (p preview) start(zone *time.Location) (time.Time, error) {
	if p.after == "" {
		return time.Now(), nil
	}
	if at := dag.Moment(p.after).In(zone); !at.IsZero() {
		return at, nil
	}
	return time.Time{}, fmt.Errorf("--after takes a time such as 2027-01-31, \"2027-01-31 09:00\" or 2027-01-31T09:00:00Z, not %q", p.after)
}

func (p preview) ofFile(path string, shownIn *time.Location) (times []time.Time, err error) {
	beside, err := readOne(path, p.environment)
	if err != nil {
		return nil, err
	}
	spec := beside.of[0].DAG
	if spec == nil || len(spec.Schedule) == 0 {
		return nil, fmt.Errorf("%s has no schedule", path)
	}
	zoneOf := func(trigger dag.Trigger) *time.Location {
		if p.timezone != "" {
			return shownIn
		}
		return trigger.Zone()
	}
	after, err := p.start(zoneOf(spec.Schedule[0]))
	if err != nil {
		return nil, err
	}
	for _, trigger := range spec.Schedule {
		var days *calendar.Calendar
		if trigger.Calendar != "" {
			found := beside.lookup(dag.KindCalendar, trigger.Calendar)
			if found == nil {
				return nil, cmp.Or(beside.reportBroken(), fmt.Errorf("there is no calendar %q beside %s", trigger.Calendar, path))
			}
			days = found.Calendar
		}
		for _, at := range scheduler.Preview(trigger, days, after, p.count) {
			times = append(times, at.In(zoneOf(trigger)))
		}
	}
	slices.SortStableFunc(times, time.Time.Compare)
	return times[:min(len(times), p.count)], nil
}
