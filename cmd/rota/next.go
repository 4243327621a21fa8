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
	"github.com/rota/rota/internal/model"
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
		Short:   "Show when a cron expression or a DAG's schedule will fire, and for which data intervals",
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
	intervals := flags.Bool("intervals", false, "with --json, give each slot as an object with its date and interval")
	command.RunE = func(_ *cobra.Command, args []string) error {
		slots, err := p.slots(args[0])
		if err != nil {
			return err
		}
		if *intervals {
			return present(*asJSON, slots, func() { p.print(slots) })
		}
		stamps := make([]string, len(slots))
		for i, slot := range slots {
			stamps[i] = model.Stamp(slot.At)
		}
		return present(*asJSON, stamps, func() { p.print(slots) })
	}
	return command
}

// A shownSlot has its times in the zone that they are shown in, and its date in its trigger's.
type shownSlot struct {
	At            time.Time `json:"at"`
	Date          string    `json:"date"`
	IntervalStart time.Time `json:"interval_start"`
	IntervalEnd   time.Time `json:"interval_end"`
	Warning       string    `json:"warning,omitempty"`
}

func showSlot(slot scheduler.Slot, zone *time.Location) shownSlot {
	return shownSlot{At: slot.At.In(zone), Date: slot.Date(), IntervalStart: slot.From.In(zone), IntervalEnd: slot.At.In(zone)}
}

func (p preview) print(slots []shownSlot) {
	for _, slot := range slots {
		interval := "interval from " + model.Stamp(slot.IntervalStart) + slot.IntervalStart.Format(" Mon")
		if slot.IntervalStart.Equal(slot.At) {
			interval = "empty interval"
		}
		if slot.Warning != "" {
			interval += "; " + slot.Warning
		}
		fmt.Println(model.Stamp(slot.At), paint(dim, slot.At.Format("Mon")+"  "+interval))
	}
	if len(slots) == 0 {
		say("It has no time left to fire at.")
	} else if len(slots) < p.count {
		say("It does not fire after that.")
	}
}

func (p preview) slots(subject string) ([]shownSlot, error) {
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
	after, err := p.start(zone)
	if err != nil {
		return nil, err
	}
	slots := []shownSlot{}
	for _, slot := range scheduler.PreviewCron(schedule, zone, after, p.count) {
		slot.Zone = zone
		slots = append(slots, showSlot(slot, zone))
	}
	return slots, nil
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

func (p preview) ofFile(path string, shownIn *time.Location) ([]shownSlot, error) {
	beside, err := readOne(path, p.environment)
	if err != nil {
		return nil, err
	}
	spec := beside.of[0].DAG
	if spec != nil && len(spec.Schedule) == 0 && len(spec.After) > 0 {
		return nil, fmt.Errorf("%s has no schedule: it runs after %s", path, strings.Join(spec.After, ", "))
	}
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
	slots := []shownSlot{}
	for _, trigger := range spec.Schedule {
		var days *calendar.Calendar
		var knownUntil string
		if trigger.Calendar != "" {
			found := beside.lookup(dag.KindCalendar, trigger.Calendar)
			if found == nil {
				return nil, cmp.Or(beside.reportBroken(), fmt.Errorf("there is no calendar %q beside %s", trigger.Calendar, path))
			}
			days, knownUntil = found.Calendar, found.HolidaysUntil
		}
		for _, slot := range scheduler.PreviewSlots(trigger, days, after, p.count) {
			shown := showSlot(slot, zoneOf(trigger))
			if knownUntil != "" && shown.Date > knownUntil {
				shown.Warning = "calendar " + trigger.Calendar + " knows holidays only until " + knownUntil
			}
			slots = append(slots, shown)
		}
	}
	slices.SortStableFunc(slots, func(a, b shownSlot) int { return a.At.Compare(b.At) })
	return slots[:min(len(slots), p.count)], nil
}
