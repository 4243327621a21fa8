package proc

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	adoptsOrphans = true
	fdFolder      = "/proc/self/fd"
)

// Shield makes the calling process non-dumpable, so that a script run by the same user (other than root)
// cannot read its environment or memory. It also turns off core dumps and attaching a debugger.
// It does nothing on systems other than Linux.
func Shield() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

// executable names this very program, even after an upgrade has replaced its file.
func executable() (string, error) {
	// Another namespace's process IDs would aim our signals at the wrong processes.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return "", errors.New("/proc is not mounted for this PID namespace")
	}
	return "/proc/self/exe", nil
}

func becomeSupervisor() error {
	return errors.Join(
		Shield(), // every step's environment passes through here
		unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
	)
}
