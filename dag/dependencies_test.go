package dag_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFaultsInDependencies(t *testing.T) {
	requireFault(t, [][2]string{
		{"name: a\nafter: [b, »a]" + oneStep, "cannot run after itself"},
		{"»after: [b, b]" + oneStep, "the same entry twice"},
		{"params: {p: {}}\n»after: b" + oneStep, `after cannot supply the required parameter "p"`},
		{step("wait: {dag: b, date: »yesterday}"), "addDays(run.date, -1)"},
		{step("wait: {for: 1s, »date: 2027-01-01}"), "date works only with dag"},
		{"events: [a, {name: »a}]" + oneStep, "listed twice"},
		{"events: [»{date: '${{ event.day }}'}]" + oneStep, "an event needs name"},
		{"events: {name: a, date: »event.day}" + oneStep, "must be read from the payload"},
		{"events: {name: a, date: '${{ run.date }}'}" + oneStep, "only the payload can be read here"},
		{"kind: calendar\nholidays_until: »31/12/2027", "written as 2027-01-31"},
	})
}

func TestAnEventsDateIsReadFromItsPayload(t *testing.T) {
	spec := define(t, "a.yaml", `events: [plain, {name: dated, date: "${{ formatDate(event.at, '%Y-%m-%d') }}"}]`+oneStep).DAG
	for name, want := range map[string]string{"plain": "", "dated": "2027-01-31"} {
		date, err := spec.DateOfEvent(name, []byte(`{"at": "2027-01-31T23:30:00-05:00"}`))
		require.NoError(t, err)
		require.Equal(t, want, date)
	}
}
