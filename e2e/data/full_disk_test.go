package data_test

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// serveOnSmallDisk returns once the server has its reserve.
func serveOnSmallDisk(t *testing.T) *rotatest.Server {
	u := rotatest.NewUser(t)
	require.NoError(t, os.Mkdir(u.Path("data"), 0o700))
	rotatest.Need(t, exec.Command("mount", "-t", "tmpfs", "-o", "size=112m", "tmpfs", u.Path("data")).Run() == nil, "the right to mount a tmpfs")
	t.Cleanup(func() { require.NoError(t, exec.Command("umount", "-l", u.Path("data")).Run()) })
	s := u.Serve()
	awaitReserve(s, 24)
	return s
}

func awaitReserve(s *rotatest.Server, mb int64) {
	rotatest.Eventually(s.T, "the reserve has its size", func() bool {
		info, err := os.Stat(s.Path("data/reserve"))
		return err == nil && info.Size() == mb<<20
	})
}

// fillDisk grows or shrinks a file of ballast, so that some bytes are left free.
func fillDisk(s *rotatest.Server, leave int64) {
	var disk syscall.Statfs_t
	require.NoError(s.T, syscall.Statfs(s.Path("data"), &disk))
	file, err := os.OpenFile(s.Path("data/ballast"), os.O_WRONLY|os.O_CREATE, 0o600)
	require.NoError(s.T, err)
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	if more := int64(disk.Bavail)*int64(disk.Bsize) - leave; more < 0 { //nolint:unconvert // Not on macOS.
		require.NoError(s.T, file.Truncate(size+more))
	} else if _, err := file.Write(make([]byte, more)); err != nil {
		require.ErrorIs(s.T, err, syscall.ENOSPC)
	}
}

func awaitHealth(s *rotatest.Server, want int) (text string) {
	rotatest.Eventually(s.T, "/healthz changes", func() bool {
		var status int
		status, text = s.Request("GET", "/healthz", "")
		return status == want
	})
	return text
}

func TestLogsGiveOutFirstAndComeBackWithRetention(t *testing.T) {
	t.Parallel()
	s := serveOnSmallDisk(t)
	const flood = "params: {bytes: {default: 40000000}}\nsteps: {a: {env: {N: '${{ params.bytes }}'}, run: 'head -c $N /dev/urandom | base64; echo the end; exit 3'}}"
	s.Apply("flood", flood)
	id := s.Rota("trigger", "flood")
	require.Contains(t, s.Await(id, model.Failed).Step("a").Reason, "3")
	log := s.Rota("logs", id)
	require.Contains(t, log, "since the server's disk is nearly full")
	require.Contains(t, log[len(log)-1000:], "the end")

	s.Apply("job", "steps: {a: {run: echo a short log}}")
	require.Contains(t, s.Rota("trigger", "job", "--wait")+s.Rota("logs", s.Runs("job")[0].ID), "a short log")
	awaitHealth(s, 200)

	s.Apply("flood", "retention: 1s\n"+flood)
	rotatest.Eventually(t, "the server sees the room that retention has made", func() bool {
		return len(s.Runs("flood")) == 0 && strings.Contains(s.Output(), "the disk has room again")
	})
	s.Apply("flood", flood)
	id = s.Rota("trigger", "flood", "--param", "bytes=1000000")
	s.Await(id, model.Failed)
	require.NotContains(t, s.Rota("logs", id), "left out")
}

func TestOnAFullDiskOpenRunsEndRetentionDeletesAndTheServerStarts(t *testing.T) {
	t.Parallel()
	s := serveOnSmallDisk(t)
	s.Apply("job", "overlap: allow\nsteps: {a: {run: echo $ROTA_RUN_ID >> ran}}")
	s.Apply("ask", "retention: 1s\nsteps: {ask: {approve: ok}, pay: {needs: ask, run: 'echo paid >> paid; exit 1'}}")
	open := s.Rota("trigger", "ask")
	s.AwaitStep(open, "ask", model.Waiting)

	fillDisk(s, 0)
	require.Contains(t, awaitHealth(s, 503), "full")
	awaitReserve(s, 12)
	require.Contains(t, s.Fails("trigger", "job"), "disk is full")
	require.Contains(t, s.Fails("event", "any"), "disk is full")

	s.Kill()
	fillDisk(s, 0)
	s.Start()
	s.Rota("approve", open, "ask")
	rotatest.Eventually(t, "the run has ended and is deleted", func() bool { return len(s.Runs("ask")) == 0 })
	require.Equal(t, []string{"paid"}, s.Lines("paid"))
	require.Contains(t, s.Output(), "the disk is full: no runs are added")

	require.NoError(t, os.Remove(s.Path("data/ballast")))
	s.Rota("trigger", "job", "--wait")
	require.Len(t, s.Lines("ran"), 1)
	awaitHealth(s, 200)
	awaitReserve(s, 24)
}

func TestRunsResumeInTheRoomThatRetentionMakes(t *testing.T) {
	t.Parallel()
	s := serveOnSmallDisk(t)
	const job = "steps: {a: {for_each: '${{ 1..60 }}', run: 'head -c 4000 /dev/urandom'}, b: {needs: a, run: exit 1}}"
	s.Apply("job", job)
	s.Await(s.Rota("trigger", "job"), model.Failed)
	healthBecomes := func(want int) {
		rotatest.Eventually(t, "/healthz changes while the disk stays just too full", func() bool {
			fillDisk(s, 32<<20-32<<10)
			status, _ := s.Request("GET", "/healthz", "")
			return status == want
		})
	}
	healthBecomes(503)
	s.Apply("job", "retention: 1s\n"+job)
	healthBecomes(200)
	require.Empty(t, s.Runs("job"))
}
