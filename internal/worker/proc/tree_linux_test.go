package proc_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/rota/rota/internal/worker/proc"
)

const (
	brief = 50 * time.Millisecond

	// The shells below write their ID to the file "child" when they are ready.
	willing  = `sh -c 'echo $$ >child; exec sleep 600'`
	stubborn = `sh -c 'trap "" TERM; echo $$ >child; exec sleep 600'`

	awaitChild = "\nuntil [ -s child ]; do sleep 0.01; done\n"
	idle       = "\nexec sleep 600"
)

// escapes are the ways for a child to put distance between itself and the step.
var escapes = map[string]string{
	"background":        `%s &`,
	"own group":         `set -m; %s &`,
	"double fork":       `(%s &)`,
	"setsid":            `setsid %s &`,
	"daemon":            `(setsid env -i %s >/dev/null 2>&1 &)`,
	"no mark":           `(ulimit -Sx 100; %s &)`,
	"daemon of no mark": `(ulimit -Sx 100; setsid %s &)`,
}

func eachEscape(t *testing.T, test func(t *testing.T, script string, grace time.Duration)) {
	for name, escape := range escapes {
		t.Run(name+"/TERM", func(t *testing.T) { test(t, fmt.Sprintf(escape, willing), forever) })
		t.Run(name+"/KILL", func(t *testing.T) { test(t, fmt.Sprintf(escape, stubborn), brief) })
	}
}

// state is a process's one-letter state, or "" if it is gone.
func state(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	letter, _, _ := strings.Cut(rest, " ")
	return letter
}

func running(pid int) bool {
	s := state(pid)
	return s != "" && s != "Z"
}

func TestRun_StopEndsEveryDescendant(t *testing.T) {
	eachEscape(t, func(t *testing.T, script string, grace time.Duration) {
		s := start(t, script+idle, grace)
		child := s.pid("child")
		s.stop()
		require.Equal(t, proc.Exit{Code: -1, Signal: syscall.SIGTERM, Stopped: true}, s.wait())
		require.False(t, exists(child))
	})
}

func TestRun_EndsLeftovers(t *testing.T) {
	eachEscape(t, func(t *testing.T, script string, grace time.Duration) {
		s := start(t, script+awaitChild+"exit 4", grace)
		require.Equal(t, proc.Exit{Code: 4, Leftovers: 1}, s.wait())
		require.False(t, exists(s.pid("child")))
	})
}

func TestRun_KillsAMainProcessThatIgnoresTERM(t *testing.T) {
	s := start(t, "exec "+stubborn, brief)
	s.pid("child")
	s.stop()
	require.Equal(t, proc.Exit{Code: -1, Signal: syscall.SIGKILL, Stopped: true}, s.wait())
}

func TestRun_LetsAScriptCleanUp(t *testing.T) {
	s := start(t, `trap 'sleep 0.2 && echo clean; exit 7' TERM; `+willing+` & wait`, forever)
	s.pid("child")
	s.stop()
	require.Equal(t, proc.Exit{Code: 7, Stopped: true}, s.wait())
	require.Equal(t, "clean\n", s.out.String())
}

func TestRun_WakesAStoppedChildForTERM(t *testing.T) {
	s := start(t, `setsid sh -c 'trap "echo woke; exit" TERM; echo $$ >child; kill -STOP $$' &`+idle, forever)
	child := s.pid("child")
	eventually(t, func() bool { return state(child) == "T" })
	s.stop()
	s.wait()
	require.Equal(t, "woke\n", s.out.String())
}

func TestRun_EndsProcessesThatKeepForking(t *testing.T) {
	// Each of these ends by itself in time, should the test fail.
	for name, script := range map[string]string{
		"many children": `for i in {1..2000}; do setsid sleep 100 & done`,
		"ever new IDs":  `hop() { if ((SECONDS < 100 && $1 < 3000)); then hop $(($1 + 1)) & else sleep 100; fi; }; hop 0`,
	} {
		t.Run(name, func(t *testing.T) {
			// They all share one lock, which is free only when the last has gone.
			s := start(t, `trap "" TERM; exec 9>lock; flock 9; echo $$ >main; `+script+idle, brief)
			s.pid("main")
			s.stop()
			s.wait()
			lock, err := os.Open(filepath.Join(s.dir, "lock"))
			require.NoError(t, err)
			require.NoError(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB))
			require.NoError(t, lock.Close())
		})
	}
}

func TestRun_TouchesNothingElse(t *testing.T) {
	own := exec.CommandContext(t.Context(), "sleep", "600")
	require.NoError(t, own.Start())
	t.Cleanup(func() { _ = own.Wait() })
	var neighbours []*step
	for _, escape := range escapes {
		n := start(t, fmt.Sprintf(escape, willing)+idle, brief)
		n.pid("child")
		neighbours = append(neighbours, n)
	}

	s := start(t, fmt.Sprintf(escapes["daemon"], stubborn)+idle, brief)
	child := s.pid("child")
	s.stop()
	s.wait()
	require.False(t, exists(child))
	require.Equal(t, 1, start(t, fmt.Sprintf(escapes["daemon"], willing)+awaitChild, brief).wait().Leftovers)

	require.True(t, running(own.Process.Pid))
	for _, n := range neighbours {
		require.True(t, running(n.pid("child")))
	}
	for _, n := range neighbours {
		n.stop()
		n.wait()
	}
	for _, n := range neighbours {
		require.False(t, exists(n.pid("child")))
	}
}

func TestRun_KeepsOutputInFlight(t *testing.T) {
	for _, redirect := range []string{
		`exec > >(tee log)`,
		`exec > >(sleep 0.3; cat)`,
		`exec > >(sort -n); sleep 600 &`, // sort prints nothing until the sleep is ended
	} {
		s := start(t, redirect+"\nseq 5000", forever)
		require.Zero(t, s.wait().Code)
		require.Equal(t, 5000, strings.Count(s.out.String(), "\n"), redirect)
	}
}

func TestRun_EndsAFilterThatNeverFinishes(t *testing.T) {
	require.Equal(t, proc.Exit{Leftovers: 1}, start(t, `exec > >(exec sleep 600)`, brief).wait())
}

func TestRun_DoesNotWaitForAStrangerHoldingThePipe(t *testing.T) {
	s := start(t, "echo hello; exec "+willing, forever)
	held, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", s.pid("child")), os.O_WRONLY, 0)
	require.NoError(t, err)
	s.stop()
	s.wait()
	require.Equal(t, "hello\n", s.out.String())
	require.NoError(t, held.Close())
}

func TestRun_SurvivesItsSupervisor(t *testing.T) {
	s := start(t, `echo $PPID >supervisor; echo $$ >main; `+fmt.Sprintf(escapes["daemon"], stubborn)+idle, brief)
	main, child := s.pid("main"), s.pid("child")
	require.NoError(t, syscall.Kill(s.pid("supervisor"), syscall.SIGKILL))
	_, err := s.result()
	require.ErrorIs(t, err, proc.ErrSupervisorDied)
	require.False(t, running(main))
	require.False(t, running(child))

	// An idle supervisor's death costs no step.
	next := start(t, `echo $PPID >supervisor`, brief)
	require.Zero(t, next.wait())
	supervisor := next.pid("supervisor")
	require.NoError(t, syscall.Kill(supervisor, syscall.SIGKILL))
	eventually(t, func() bool { return !exists(supervisor) })
	require.Zero(t, start(t, "true", brief).wait())
}

func TestSupervisor_IgnoresPoliteSignals(t *testing.T) {
	s := start(t, `for s in TERM INT HUP QUIT; do kill -$s $PPID; done; sleep 0.1`, forever)
	require.Zero(t, s.wait())
}
