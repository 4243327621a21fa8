package rotatest

import (
	"bytes"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for anything. It is generous, since it only matters when a test fails.
const Patience = 2 * time.Minute

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(min(20*time.Millisecond+time.Since(began)/10, 250*time.Millisecond)) {
		require.Less(t, time.Since(began), Patience, "gave up waiting until %s", what)
	}
}

// Process is a program in the background. It is killed when the test ends, and its output shown if that failed.
type Process struct {
	t       testing.TB
	command *exec.Cmd
	exited  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// Background starts a command.
func Background(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = p, p, time.Second
	require.NoError(t, command.Start())
	go func() {
		_ = command.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if output := p.Output(); t.Failed() {
			t.Logf("the end of the output of %v:\n%s", command.Args, output[max(0, len(output)-8000):])
		}
	})
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output is all that the process has printed so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// PID is the process's ID.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal signals the process, unless it has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// Exited reports whether the process has.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, "the process exits", p.Exited)
	return p.command.ProcessState.ExitCode()
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM, and expects a clean exit.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	require.Zero(p.t, p.Wait(), p.Output())
}

// AwaitGone waits until the processes whose IDs are given as text no longer exist.
func AwaitGone(t testing.TB, pids []string) {
	t.Helper()
	for _, text := range pids {
		pid, err := strconv.Atoi(text)
		require.NoError(t, err)
		Eventually(t, "process "+text+" is gone", func() bool { return syscall.Kill(pid, 0) != nil })
	}
}

// UntilFile is a line of script that waits for a file in the user's folder.
func UntilFile(name string) string { return `until [ -e "$WORK/` + name + `" ]; do sleep 0.05; done` }
