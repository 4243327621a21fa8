package proc_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/worker/proc"
)

// These tests need a calling process of their own, so each runs a second time in a copy of the test binary.
const callerVariable = "ROTA_TEST_CALLER"

func isCaller() bool { return os.Getenv(callerVariable) != "" }

// caller prepares that copy, to be started through the given wrapper command, if any.
func caller(t *testing.T, wrapper ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	test, _, _ := strings.Cut(t.Name(), "/")
	argv := append(wrapper, self, "-test.run=^"+test+"$")
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), callerVariable+"=1")
	cmd.Dir = t.TempDir()
	return cmd
}

func requirePass(t *testing.T, cmd *exec.Cmd) {
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
}

func requireNamespaces(t *testing.T, unshare ...string) {
	out, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput()
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("no namespaces: %v: %s", err, out)
	}
	require.NoError(t, err, string(out))
}

func pidNamespace(t *testing.T, flags ...string) []string {
	unshare := append([]string{"unshare", "--pid", "--kill-child"}, flags...)
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	requireNamespaces(t, unshare...)
	return unshare
}

func TestRun_EndsTreesWhenTheCallerDies(t *testing.T) {
	if isCaller() {
		// This one prints more than a pipe holds while it cleans up.
		polite := bash(`trap 'seq 100000 && touch cleaned; exit' TERM
			sh -c "echo $PPID >supervisor; exec sleep 600" & wait`, forever)
		go func() { _, _ = proc.Run(t.Context(), polite) }()
		c := bash(fmt.Sprintf(escapes["daemon"], stubborn)+idle, brief)
		c.Scratch = "scratch"
		_, _ = proc.Run(t.Context(), c)
		return
	}
	for name, sign := range map[string]int{"alone": 1, "with its group": -1} {
		t.Run(name, func(t *testing.T) {
			cmd := caller(t)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			path := func(name string) string { return filepath.Join(cmd.Dir, name) }
			require.NoError(t, os.MkdirAll(path("scratch/inner"), 0o700))
			require.NoError(t, cmd.Start())
			child, supervisor := awaitPID(t, path("child")), awaitPID(t, path("supervisor"))

			require.NoError(t, syscall.Kill(sign*cmd.Process.Pid, syscall.SIGKILL))
			require.Error(t, cmd.Wait())
			eventually(t, func() bool { return !running(supervisor) })
			require.False(t, exists(child))
			require.FileExists(t, path("cleaned"))
			require.NoDirExists(t, path("scratch"))
		})
	}
}

func TestRun_PassesOnNothingOfTheCaller(t *testing.T) {
	if !isCaller() {
		requirePass(t, caller(t, "bash", "-c", `trap "" HUP INT TSTP TTOU; exec 7</dev/null; exec "$@"`, "-"))
		return
	}
	s := start(t, `echo $PPID >supervisor; echo $$ >main`, forever)
	s.wait()
	outputOf := func(path string, args ...string) string {
		var out output
		_, err := proc.Run(t.Context(), proc.Command{Path: path, Args: args, Output: &out})
		require.NoError(t, err)
		return out.String()
	}
	require.Regexp(t, `SigBlk:\s0+\nSigIgn:\s0+\n`, outputOf("cat", "/proc/self/status"))
	require.Equal(t, "0\n1\n2\n3\n", outputOf("ls", "/proc/self/fd"), "3 is the folder being listed")
	require.Equal(t, "/dev/null\n", outputOf("readlink", "/proc/self/fd/0"))
	stat := strings.Fields(outputOf("cat", "/proc/self/stat"))
	require.Equal(t, []string{stat[0], stat[0], "0"}, stat[4:7], "group, session and terminal")

	// Only root can look into the supervisor at all.
	supervisor := "/proc/" + strconv.Itoa(s.pid("supervisor"))
	require.NotContains(t, outputOf("cat", supervisor+"/environ"), callerVariable)
	require.NotContains(t, outputOf("readlink", supervisor+"/fd/1", supervisor+"/fd/2"), "pipe")
}

func TestShield_HidesTheEnvironment(t *testing.T) {
	if !isCaller() {
		var wrapper []string
		if os.Getuid() == 0 { // root may read anything, so become an ordinary user of a namespace
			wrapper = []string{"unshare", "--map-user=1000", "--map-group=1000"}
			requireNamespaces(t, wrapper...)
		}
		requirePass(t, caller(t, wrapper...))
		return
	}
	peek := fmt.Sprintf("cat /proc/%d/environ", os.Getpid())
	require.NoError(t, exec.Command("sh", "-c", peek).Run())
	require.NoError(t, proc.Shield())

	s := start(t, fmt.Sprintf(escapes["daemon"], stubborn)+awaitChild+peek, brief)
	require.Equal(t, proc.Exit{Code: 1, Leftovers: 1}, s.wait())
	require.NotContains(t, s.out.String(), callerVariable)
}

func TestRun_LeavesNoZombiesAsPID1(t *testing.T) {
	if !isCaller() {
		requirePass(t, caller(t, pidNamespace(t, "--mount-proc")...))
		return
	}
	require.Equal(t, 1, os.Getpid())
	processes := func() []string {
		list, err := filepath.Glob("/proc/[0-9]*")
		require.NoError(t, err)
		return list
	}
	var wg sync.WaitGroup
	var succeeded atomic.Int32
	for range 20 {
		wg.Go(func() {
			for range 50 {
				exit, err := proc.Run(t.Context(), bash(`(true &); (setsid sleep 600 &)`, time.Second))
				if err == nil && exit.Code == 0 {
					succeeded.Add(1)
				}
			}
		})
	}
	wg.Wait()
	require.EqualValues(t, 1000, succeeded.Load())
	require.Len(t, processes(), 2, "the caller and its supervisor")

	_, err := start(t, `(setsid sleep 600 &); kill -KILL $PPID`+idle, brief).result()
	require.ErrorIs(t, err, proc.ErrSupervisorDied)
	eventually(t, func() bool { return len(processes()) == 1 })
}

func TestRun_RefusesAnotherNamespacesProc(t *testing.T) {
	if !isCaller() {
		requirePass(t, caller(t, pidNamespace(t)...))
		return
	}
	_, err := proc.Run(t.Context(), bash("true", brief))
	require.ErrorContains(t, err, "/proc is not mounted")
}

func TestRun_LeavesWhatItMayNotSignal(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can start another user's process")
	}
	if !isCaller() {
		// The end of the namespace takes the survivor with it.
		wrapper := append(pidNamespace(t, "--mount-proc"), "setpriv", "--bounding-set=-kill", "--inh-caps=-kill")
		requirePass(t, caller(t, wrapper...))
		return
	}
	s := start(t, `setpriv --reuid=65534 sh -c 'echo $$ >&3; exec sleep 600' 3>child &`+awaitChild+"echo done", brief)
	require.Zero(t, s.wait().Code)
	require.Equal(t, "done\n", s.out.String())
	require.True(t, running(s.pid("child")))
}
