package table

import (
	"errors"
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // A worker may have no zone files.
)

// ParseZone reads a name such as Asia/Shanghai, or an offset such as +08:00. Empty text gives nil.
func ParseZone(name string) (*time.Location, error) {
	if name == "" {
		return nil, nil
	}
	if t, err := time.Parse("Z07:00", name); err == nil {
		_, offset := t.Zone()
		if offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, errors.New(`must be a time zone such as UTC or Asia/Shanghai, or an offset such as "+08:00"`)
	}
	return zone, nil
}

// Offsets gives how many seconds a zone's clock is ahead of UTC at an instant.
type Offsets func(time.Time) int

// OffsetsOf is those of a zone that package time knows.
func OffsetsOf(zone *time.Location) Offsets {
	return func(t time.Time) int {
		_, offset := t.In(zone).Zone()
		return offset
	}
}

// Clock returns an instant with the zone's offset.
func (offsets Offsets) Clock(t time.Time) time.Time { return t.In(time.FixedZone("", offsets(t))) }

// Instant returns when the zone's clock reads as a time does. A change of the clock can make that twice, or never.
func (offsets Offsets) Instant(reading time.Time) (time.Time, error) {
	const day = 24 * time.Hour
	reading = Reading(reading)
	var found []time.Time
	for _, offset := range slices.Compact([]int{offsets(reading.Add(-day)), offsets(reading.Add(day))}) {
		if t := reading.Add(-time.Duration(offset) * time.Second); offsets(t) == offset {
			found = append(found, offsets.Clock(t))
		}
	}
	switch len(found) {
	case 0:
		return time.Time{}, errors.New("is skipped by a change of the clocks")
	case 1:
		return found[0], nil
	}
	return time.Time{}, fmt.Errorf("could be at %s or at %s, since the clocks went back", found[0].Format("Z07:00"), found[1].Format("Z07:00"))
}

// Reading is what a time's own clock shows, as a time in UTC.
func Reading(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
