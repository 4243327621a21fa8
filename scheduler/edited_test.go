package scheduler

import "testing"

func TestAnEditOfTheScheduleLeavesNoGapAndNoOverlapBetweenIntervals(t *testing.T) {
	for schedule, want := range map[string][]string{
		"'0 3 * * *'":                            {"02:00 to 03-02 03:00"},
		"'0 1 * * *'":                            {"02:00 to 03-02 01:00"},
		"{every: 12h}":                           {"02:00 to 12:00", "12:00 to 03-02 00:00"},
		"{cron: '0 3 * * *', params: {a: else}}": {"03:00 to 03-02 03:00"},
		"['0 3 * * *', '0 4 * * TUE']":           {"03:00 to 03-02 03:00", "02-23 04:00 to 03-02 04:00"},
	} {
		w := setup(t, "00:00")
		w.define("params: {a: x}\n" + nightly)
		w.live("10:00")
		w.define("params: {a: x}\nschedule: " + schedule)
		w.live("03-02 05:00")
		w.requireIntervals(append([]string{"02-28 02:00 to 02:00"}, want...)...)
	}
}

func TestAnEditDuringAPauseDoesNotBringThePauseIntoAnInterval(t *testing.T) {
	w := setup(t, "00:00")
	w.define(nightly)
	w.live("10:00")
	w.pause()
	w.set(at("03-05 10:00"))
	w.define("schedule: '0 3 * * *'")
	w.resume()
	w.live("03-06 05:00")
	w.requireIntervals("02-28 02:00 to 02:00", "03-05 03:00 to 03-06 03:00")
}
