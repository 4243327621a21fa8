package copystep

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rota/rota/activities/internal/steptest"
)

func day(date string) with {
	return with{"mode": "replace", "where": "day = :day -- one day", "args": with{"day": date}}
}

func TestWhereReloadsOneDay(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		const all = "SELECT n FROM t ORDER BY n"
		mixed := csvOf(t, "day,n\n2027-01-02,7\n2027-01-03,8\n,9\n")
		assert.ErrorContains(t, try(t.Context(), mixed, in(db, "t"), day("2027-01-02")).Err, "where leaves out 2 of the source's 3 rows")
		assert.Empty(t, db.Tables())
		must(t, csvOf(t, "day,n\n2027-01-01,1\n"), in(db, "t"), day("2027-01-01"))
		must(t, csvOf(t, "day,n\n2027-01-02,2\n2027-01-02,3\n"), in(db, "t"), day("2027-01-02"))
		must(t, csvOf(t, "day,n\n2027-01-02,4\n"), in(db, "t"), day("2027-01-02"))
		assert.Equal(t, []string{"1", "4"}, db.Rows(all))
		assert.ErrorContains(t, try(t.Context(), mixed, in(db, "t"), day("2027-01-02")).Err, "where leaves out 2")
		assert.Error(t, try(t.Context(), mixed, in(db, "t"), day("x' OR 'a' = 'a")).Err)
		assert.ErrorContains(t, try(t.Context(), csvOf(t, "day,n\n"), in(db, "t"), day("2027-01-02")).Err, "min_rows: 0")
		assert.Equal(t, []string{"1", "4"}, db.Rows(all))
	})
}

func TestDaysReloadInParallel(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (day date, n int)", "CREATE INDEX by_day ON t (day)")
		var copies sync.WaitGroup
		for i := range 8 {
			date := fmt.Sprint("2027-01-0", i%4+1)
			file := csvOf(t, "day,n\n"+date+",1\n")
			copies.Go(func() { assert.NoError(t, try(t.Context(), file, in(db, "t"), day(date)).Err) })
		}
		copies.Wait()
		assert.Equal(t, []string{"4"}, db.Rows("SELECT count(*) FROM t"))
	})
}

func TestWhereTakesAnIntervalOnADatabaseThatIsNotOnUTC(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db = db.In(8)
		typed := with{"types": with{"at": "timestamptz"}}
		must(t, csvOf(t, "at,n\n2027-01-01T23:00:00Z,1\n2027-01-02T01:00:00Z,2\n2027-01-03T01:00:00Z,3\n"), in(db, "t"), typed)
		must(t, csvOf(t, "at,n\n2027-01-02T23:00:00Z,4\n"), in(db, "t"), typed, replace,
			with{"where": "at >= ? AND at < ?", "args": []string{"2027-01-02T00:00:00Z", "2027-01-03T00:00:00Z"}})
		assert.Equal(t, []string{"1", "3", "4"}, db.Rows("SELECT n FROM t ORDER BY n"))
	})
}

func TestWhereIsChecked(t *testing.T) {
	for options, fault := range map[string]string{
		`"where": "a = 1"`:                       "only for a table with mode: replace",
		`"mode": "replace", "where": "a = :day"`: "has no value for :day",
		`"mode": "replace", "where": "a); (b"`:   "must be one condition",
		`"mode": "replace", "args": [1]`:         "is only for where",
	} {
		assert.Contains(t, steptest.Faults(Handler, `{"from": {"file": "a.csv"}, "to": {"db": "sqlite:a.db", "table": "t"}, `+options+"}"), fault)
	}
}
