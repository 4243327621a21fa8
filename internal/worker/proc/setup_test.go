package proc_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/worker/proc"
)

const (
	// forever is a grace that no test outlasts: one that passes with it did not need KILL.
	forever = time.Hour
	// patience bounds a wait for something that must happen.
	patience = time.Minute
)

// output is a buffer that may be read while a command writes.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func bash(script string, grace time.Duration) proc.Command {
	return proc.Command{
		Path:  "bash",
		Args:  []string{"-c", script},
		Env:   []string{"PATH=" + os.Getenv("PATH")},
		Grace: grace,
	}
}

// step is a script running in the background, in a folder of its own.
type step struct {
	t    *testing.T
	dir  string
	out  output
	stop context.CancelFunc
	done chan struct{}
	exit proc.Exit
	err  error
}

func start(t *testing.T, script string, grace time.Duration) *step {
	ctx, stop := context.WithCancel(t.Context())
	s := &step{t: t, dir: t.TempDir(), stop: stop, done: make(chan struct{})}
	c := bash(script, grace)
	c.Dir, c.Output = s.dir, &s.out
	go func() {
		defer close(s.done)
		s.exit, s.err = proc.Run(ctx, c)
	}()
	return s
}

func (s *step) result() (proc.Exit, error) {
	s.t.Helper()
	select {
	case <-s.done:
	case <-time.After(patience):
		require.FailNow(s.t, "Run did not return", s.out.String())
	}
	return s.exit, s.err
}

func (s *step) wait() proc.Exit {
	s.t.Helper()
	exit, err := s.result()
	require.NoError(s.t, err)
	return exit
}

func (s *step) pid(name string) int { return awaitPID(s.t, filepath.Join(s.dir, name)) }

// awaitPID waits for a script to write a process ID to a file.
func awaitPID(t *testing.T, path string) (pid int) {
	t.Helper()
	eventually(t, func() bool {
		text, _ := os.ReadFile(path)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 1
	})
	return pid
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 2*time.Millisecond)
}

// exists is true of zombies too.
func exists(pid int) bool { return syscall.Kill(pid, 0) == nil }
