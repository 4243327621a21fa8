package proc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// macOS has neither subreapers nor marks, so a tree is its session and whatever descends from that.
const (
	adoptsOrphans = false
	fdFolder      = "/dev/fd"
	stateZombie   = 5
)

// Shield does nothing on systems other than Linux.
func Shield() error { return nil }

func executable() (string, error) { return os.Executable() }

func becomeSupervisor() error { return nil }

func wearMark(uint64) (undo func()) { return func() {} }

func markOf(int) uint64 { return 0 }

func belongs(p process, main identity, _ uint64) bool { return main.PID > 0 && p.session == main.PID }

func readsPipe(int) bool { return false }

func kernelListsChildren() bool { return false }

func listChildren(int) ([]int, error) { return nil, errors.ErrUnsupported }

func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid {
		return process{}, false
	}
	session, _ := unix.Getsid(pid)
	return process{
		identity: identity{PID: pid, Start: uint64(info.Proc.P_starttime.Nano())},
		parent:   int(info.Eproc.Ppid),
		group:    int(info.Eproc.Pgid),
		session:  session,
		busy:     true, // unknown, so every leftover gets the time to settle
		dead:     info.Proc.P_stat == stateZombie,
	}, true
}

func listProcesses() ([]int, error) {
	table, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(table))
	for i := range table {
		pids[i] = int(table[i].Proc.P_pid)
	}
	return pids, err
}
