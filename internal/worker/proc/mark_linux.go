package proc

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A tree's mark is its soft limit on file locks. Linux does not enforce that limit, so programs leave it
// alone; it needs no privilege; and it survives fork, exec, setsid and a cleared environment.

// wearMark marks this process, and so the children it starts, until undo is called.
// Under a finite hard limit it has no effect, and orphans are told apart by their session.
func wearMark(mark uint64) (undo func()) {
	var old unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &old) != nil {
		return func() {}
	}
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: old.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &old) }
}

// markOf returns a process's mark, or 0. Unlike prlimit, the file also serves for another user's process.
func markOf(pid int) uint64 {
	limits, _ := readProcFile(pid, "limits")
	_, rest, _ := strings.Cut(limits, "Max file locks")
	soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	mark, _ := strconv.ParseUint(soft, 10, 64)
	return mark
}

// belongs reports whether p, which may be any process on the machine, is of the given tree.
func belongs(p process, _ identity, mark uint64) bool { return markOf(p.PID) == mark }
