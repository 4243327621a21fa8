package proc_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/worker/proc"
)

func TestRun_ReportsTheExit(t *testing.T) {
	for script, want := range map[string]proc.Exit{
		"true":          {},
		"exit 3":        {Code: 3},
		"kill -KILL $$": {Code: -1, Signal: syscall.SIGKILL},
		"kill -TERM 0":  {Code: -1, Signal: syscall.SIGTERM},
	} {
		require.Equal(t, want, start(t, script, forever).wait(), script)
	}
}

func TestRun_StreamsOutputInOrder(t *testing.T) {
	s := start(t, "echo a; echo b >&2; cat; echo c; exec sleep 600", forever)
	eventually(t, func() bool { return s.out.String() == "a\nb\nc\n" })
	s.stop()
	require.Equal(t, proc.Exit{Code: -1, Signal: syscall.SIGTERM, Stopped: true}, s.wait())
}

func TestRun_DeliversAllOutput(t *testing.T) {
	s := start(t, "head -c 5000000 /dev/zero", forever)
	s.wait()
	require.Equal(t, 5000000, len(s.out.String()))
}

func TestRun_OutlivesAFailingWriter(t *testing.T) {
	c := bash("head -c 5000000 /dev/zero", forever)
	r, w := io.Pipe()
	require.NoError(t, r.Close())
	c.Output = w
	exit, err := proc.Run(t.Context(), c)
	require.NoError(t, err)
	require.Zero(t, exit)
}

func TestRun_PassesExactlyTheEnvironment(t *testing.T) {
	big := "BIG=" + strings.Repeat("x", 100_000)
	var out output
	_, err := proc.Run(t.Context(), proc.Command{Path: "env", Env: []string{"A=1", "A=\xff`\n", big}, Output: &out})
	require.NoError(t, err)
	_, err = proc.Run(t.Context(), proc.Command{Path: "env", Output: &out})
	require.NoError(t, err)
	require.Equal(t, "A=\xff`\n\n"+big+"\n", out.String())
}

func TestRun_StartsInTheCallersFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := proc.Run(t.Context(), bash("touch here", forever))
	require.NoError(t, err)
	require.FileExists(t, "here")
}

func TestRun_SaysWhyItCannotStart(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "crlf"), []byte("#!/bin/sh\r\n"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "bare"), []byte("echo\n"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "text"), nil, 0o600))
	for _, test := range []struct {
		want    string
		command proc.Command
	}{
		{"no such program", proc.Command{Path: "no-such-thing"}},
		{"no such program", proc.Command{Path: "./absent", Dir: dir}},
		{"no such folder", proc.Command{Path: "true", Dir: filepath.Join(dir, "absent")}},
		{"too large", proc.Command{Path: "true", Env: []string{"A=" + strings.Repeat("x", 8<<20)}}},
		{"NUL byte", proc.Command{Path: "true", Env: []string{"A=\x00"}}},
		{"interpreter is missing", proc.Command{Path: "./crlf", Dir: dir}},
		{"needs a #! line", proc.Command{Path: "./bare", Dir: dir}},
		{"permission denied", proc.Command{Path: "./text", Dir: dir}},
	} {
		_, err := proc.Run(t.Context(), test.command)
		require.ErrorContains(t, err, test.want)
	}
}

func TestRun_StartsNothingOnceTheContextHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	exit, err := proc.Run(ctx, proc.Command{Path: "no-such-thing"})
	require.NoError(t, err)
	require.Equal(t, proc.Exit{Code: -1, Stopped: true}, exit)
}

func TestRun_KeepsConcurrentExitsApart(t *testing.T) {
	const n = 200
	var want, steps, hosts [n]int
	var wg sync.WaitGroup
	for i := range n {
		want[i] = i
		script := "exit " + strconv.Itoa(i)
		wg.Go(func() {
			exit, _ := proc.Run(t.Context(), bash(script, forever))
			steps[i] = exit.Code
		})
		wg.Go(func() {
			own := exec.Command("sh", "-c", script)
			_ = own.Run()
			hosts[i] = own.ProcessState.ExitCode()
		})
	}
	wg.Wait()
	require.Equal(t, want, steps)
	require.Equal(t, want, hosts, "the host's own children")
}

// BenchmarkRun gives the overhead as the difference between "plain" and "supervised".
func BenchmarkRun(b *testing.B) {
	path, err := exec.LookPath("true")
	require.NoError(b, err)
	plain := func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, (&exec.Cmd{Path: path, Env: []string{}, Stdout: io.Discard, Stderr: io.Discard}).Run())
		}
	}
	supervised := func(b *testing.B) {
		for b.Loop() {
			_, err := proc.Run(b.Context(), proc.Command{Path: path, Output: io.Discard})
			require.NoError(b, err)
		}
	}
	b.Run("plain", plain)
	b.Run("supervised", supervised)

	// 200 steps of 11 processes each.
	const steps = 200
	ctx, stop := context.WithCancel(b.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	ready, w := io.Pipe()
	for range steps {
		c := bash("for i in {1..10}; do sleep 600 & done; echo; exec sleep 600", forever)
		c.Output = w
		wg.Go(func() { _, _ = proc.Run(ctx, c) })
	}
	_, err = io.ReadFull(ready, make([]byte, steps))
	require.NoError(b, err)
	require.NoError(b, ready.Close())
	b.Run("crowded/plain", plain)
	b.Run("crowded/supervised", supervised)
}
