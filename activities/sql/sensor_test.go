package sqlstep

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/steptest"
)

func TestWhatAQuerysAnswerLacks(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (n int)")
		ask := func(url, query string) (string, error) {
			_, lack, err := (&sensorInput{DB: url, SQL: query}).ask(context.Background(), &activities.Step{})
			return lack, err
		}
		for query, waits := range map[string]bool{
			"SELECT n FROM t": true, "SELECT count(*) FROM t": true, "SELECT max(n) FROM t": true, "SELECT 1 = 2": true, "SELECT 0.00": true, "SELECT ''": true,
			"SELECT 10": false, "SELECT 0.01": false, "SELECT 1 = 1": false, "SELECT 'done'": false,
		} {
			lack, err := ask(db.URL, query)
			require.NoError(t, err, query)
			assert.Equal(t, waits, lack != "", query)
		}
		_, err := ask(db.URL, "SELECT nothing_such FROM t")
		assert.True(t, database.Refused(err), err)
		if db.Kind != "sqlite" {
			_, err = ask(strings.Replace(db.URL, "@", "wrong@", 1), "SELECT 1")
			assert.True(t, database.Refused(err), err)
		}
	})
}
