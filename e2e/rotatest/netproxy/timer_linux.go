package netproxy

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A timer is a timerfd. On Linux, time.Sleep can be a whole millisecond late, since the runtime waits in epoll_wait.
type timer struct {
	fd   int
	file *os.File
}

func newTimer() timer {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		panic(err)
	}
	return timer{fd, os.NewFile(uintptr(fd), "timerfd")}
}

func (t timer) sleep(d time.Duration) {
	if err := unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil); err != nil {
		panic(err)
	}
	var expirations [8]byte
	_, _ = t.file.Read(expirations[:])
}

func (t timer) close() { _ = t.file.Close() }
