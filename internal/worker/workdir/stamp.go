package workdir

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// readOnly does not wait at a pipe that has taken a file's place.
const readOnly = os.O_RDONLY | unix.O_NONBLOCK

// A stamp differs after any change to a file, or to a folder's list of names. Unlike the time of modification, no program can set changed.
type stamp struct {
	identity
	size              int64
	modified, changed int64
}

// identity is what stays the same of a folder when only its list of names changes.
type identity struct {
	inode              uint64
	mode, owner, group uint32
}

func stampOf(path string) (stamp, error) { return stampIn(unix.AT_FDCWD, path) }

// stampIn starts from an open folder, which spares the kernel most of a long path.
func stampIn(dir int, path string) (stamp, error) {
	var s unix.Stat_t
	if err := unix.Fstatat(dir, path, &s, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return stamp{}, &os.PathError{Op: "lstat", Path: path, Err: err}
	}
	return stamp{identity{s.Ino, uint32(s.Mode), s.Uid, s.Gid}, s.Size, s.Mtim.Nano(), s.Ctim.Nano()}, nil //nolint:unconvert // Mode is shorter on macOS.
}

// awaitTick returns once the file system's clock has passed a time, so that a change from now on cannot get the same stamp.
// That clock ticks every few milliseconds, or on old file systems every second or two.
func (h *home) awaitTick(after int64) bool {
	for pause := 500 * time.Microsecond; pause < 2*time.Second; pause += pause / 4 {
		if os.Chmod(h.path, 0o700) != nil {
			return false
		}
		if now, err := stampOf(h.path); err != nil || now.changed > after {
			return err == nil
		}
		time.Sleep(pause)
	}
	return false
}
