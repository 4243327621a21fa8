package alerts

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestACalendarGetsThreeNoticesAsItRunsOut(t *testing.T) {
	var firstDays []string
	for day, last := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC), ""; day.Year() < 2029; day = day.AddDate(0, 0, 1) {
		require.Empty(t, calendarNotice("", day))
		if notice := calendarNotice("2027-12-31", day); notice != last {
			firstDays, last = append(firstDays, day.Format(time.DateOnly)), notice
		}
	}
	require.Equal(t, []string{"2027-12-02", "2027-12-25", "2028-01-01"}, firstDays)
}
