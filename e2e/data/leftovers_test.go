package data_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestTheCopyOfAKilledBackupIsRemovedAndThatOfALiveOneIsNot(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Stop()
	stages := func(folder string) []string {
		found, _ := filepath.Glob(s.Path(folder + "/.rota-backup-*/contents"))
		return found
	}
	db, err := sql.Open("sqlite", s.Path("data/rota.db"))
	require.NoError(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err = db.Exec("BEGIN IMMEDIATE") // A backup waits for this, once it has made its folder.
	require.NoError(t, err)
	begin := func(folder, name string, want int) *rotatest.Process {
		backup := s.Background("backup", folder+"/"+name)
		rotatest.Eventually(t, "the backup has begun", func() bool { return len(stages(folder)) == want })
		return backup
	}
	begin("data", "killed.tar.gz", 1).Kill()
	live := begin(".", "live.tar.gz", 1)
	begin(".", "killed.tar.gz", 2).Kill()
	_, err = db.Exec("ROLLBACK")
	require.NoError(t, err)
	require.Zero(t, live.Wait(), live.Output())

	require.Len(t, stages("."), 1)
	s.Rota("backup", "next.tar.gz")
	require.Empty(t, stages("."))
	s.Start()
	require.Empty(t, stages("data"))
}

func TestOldEventsKeepOnlyTheirKeysWhateverRunIsOpen(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--retention", "1s")
	s.Apply("late", "steps:\n  ask: {approve: ok}\n  got: {needs: ask, wait: {event: rates}}\n"+
		"  use: {needs: got, env: {N: '${{ steps.got.outputs.payload.n }}'}, run: echo $N >> used}")
	open := s.Rota("trigger", "late")
	s.AwaitStep(open, "ask", model.Waiting)
	s.Rota("event", "rates", "--payload", `{"n": 1}`)
	s.Rota("event", "rates", "--payload", `{"n": 2}`)
	s.Rota("event", "other", "--payload", `{"n": 3}`)
	s.Rota("event", "paid", "--key", "k", "--payload", `{"n": 4}`)

	db, err := sql.Open("sqlite", s.Path("data/rota.db")+"?_pragma=busy_timeout(60000)")
	require.NoError(t, err)
	defer db.Close()
	rotatest.Eventually(t, "only the awaited event and the key are left", func() bool {
		var left string
		require.NoError(t, db.QueryRow("SELECT group_concat(name || payload, ' ' ORDER BY id) FROM events").Scan(&left))
		return left == `rates{"n":1} paid`
	})
	s.Rota("approve", open, "ask")
	require.Equal(t, []string{"1"}, s.AwaitLines("used", 1))

	const wait = "retention: 1h\nsteps:\n  got: {wait: {event: paid, key: k}}\n"
	s.Apply("gate", wait)
	s.Rota("trigger", "gate", "--wait")
	s.Apply("reader", wait+"outputs: {n: '${{ steps.got.outputs.payload.n ?? 0 }}'}")
	require.Contains(t, s.Await(s.Rota("trigger", "reader"), model.Failed).Step("got").Reason, "retention has since dropped its payload")

	s.Apply("starter", "events: [paid]\nsteps: {a: {run: 'true'}}")
	s.Rota("event", "paid", "--key", "k")
	require.Empty(t, s.Runs("starter"))
}
