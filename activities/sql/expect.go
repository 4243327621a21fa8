package sqlstep

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/table"
	"github.com/rota/rota/internal/text/excerpt"
)

// An expectation is a condition on a column, or on one of value, row_count and rows_affected.
type expectation struct {
	subject string
	// short is the form with no subject, which means the first column even if another is named value.
	short bool
	condition
}

func parseExpect(raw json.RawMessage) (expected []expectation, err error) {
	if len(raw) == 0 {
		return nil, nil
	}
	var subjects map[string]json.RawMessage
	path := func(subject string) string { return "expect." + subject }
	short := json.Unmarshal(raw, &subjects) != nil
	if short {
		subjects, path = map[string]json.RawMessage{"value": raw}, func(string) string { return "expect" }
	}
	if len(subjects) == 0 { // A template that came out null must not switch the check off.
		return nil, activities.Invalid("expect", "is empty: to expect NULL, write {value: null}")
	}
	for _, subject := range slices.Sorted(maps.Keys(subjects)) {
		conditions, fault := parseConditions(subjects[subject])
		if fault != nil {
			err = errors.Join(err, activities.Invalid(path(subject), "%v", fault))
		}
		for _, c := range conditions {
			expected = append(expected, expectation{subject, short, c})
		}
	}
	return expected, err
}

func checkAll(expected []expectation, r result, affected int64, zone *time.Location) error {
	var failures []string
	for _, e := range expected {
		e.zone = zone
		if found := e.counterexample(r, affected); found != "" {
			failures = append(failures, fmt.Sprintf("expected %s %s, but found %s", e.subject, e.condition, found))
		}
	}
	if failures == nil {
		return nil
	}
	return errors.New(strings.Join(failures, "; "))
}

// counterexample describes what breaks the expectation, or is empty if it holds.
func (e expectation) counterexample(r result, affected int64) string {
	column := table.Find(r.columns, e.subject)
	switch {
	case column >= 0 && !e.short:
	case e.subject == "rows_affected":
		return e.unlessCountHolds(affected, "")
	case r.columns == nil:
		return "no statement that returns rows"
	case e.subject == "row_count" && r.count > 0:
		return e.unlessCountHolds(r.count, "; the first row is "+excerpt.Of(string(r.object(0)), 500))
	case e.subject == "row_count":
		return e.unlessCountHolds(0, "")
	case e.subject == "value":
		column = 0
	default:
		return "only the columns " + strings.Join(table.Names(r.columns), ", ")
	}
	if r.count == 0 {
		return "no rows"
	}
	if r.columns[column].Local && e.hasInstant() && e.zone == nil {
		return "times with no zone, on a database that is not on UTC: set assume_timezone to theirs"
	}
	i := slices.IndexFunc(r.rows, func(row []table.Value) bool { return !e.holds(row[column]) })
	switch {
	case i < 0:
		return ""
	case r.count > 1:
		return fmt.Sprintf("%s in row %d", r.rows[i][column], i+1)
	}
	return r.rows[i][column].String()
}

func (e expectation) unlessCountHolds(count int64, detail string) string {
	if found := (table.Value{Kind: table.Int, Text: strconv.FormatInt(count, 10)}); !e.holds(found) {
		return found.Text + detail
	}
	return ""
}
