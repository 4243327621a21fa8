// Package diskspace decides what gives out as a single server's disk fills: first logs and stored files, then new runs.
// What is left is for open runs to end and for retention, which must write before it can delete.
package diskspace

import (
	"errors"
	"sync/atomic"
	"syscall"
)

// The errors name no path, since they reach users and /healthz.
var (
	ErrLow  = errors.New("the server's disk is nearly full")
	ErrFull = errors.New("the server's disk is full, so it takes no new runs until there is room")
)

const (
	// With less than this free, SQLite's write-ahead logs cannot grow, however much of its files is unused.
	minFree = 8 << 20
	// What new runs leave free.
	runsFloor = 32 << 20
	// Logs and files leave a twentieth of the disk free, within these bounds.
	minBulkFloor, maxBulkFloor = 64 << 20, 1 << 30
)

// Unused is the bytes of deleted rows in the two large SQLite files. A file does not shrink, but fills those before it grows.
type Unused struct{ Store, Temporal int64 }

// space is the disk at one moment.
type space struct {
	total, free int64
	unused      Unused
}

func (s space) bulkFloor() int64 { return min(max(s.total/20, minBulkFloor), maxBulkFloor) }

func (s space) takesRuns() bool {
	return s.free >= minFree && s.free+min(s.unused.Store, s.unused.Temporal) >= runsFloor
}

func (s space) takesLog(size int64) bool {
	return s.takesRuns() && s.free+s.unused.Store-size >= s.bulkFloor()
}

func (s space) takesFile(size int64) bool { return s.free-size >= s.bulkFloor() }

// Guard watches the disk of a data folder. Asking it costs one system call. A nil Guard always has room.
type Guard struct {
	dir string
	// These are as Run last found them, less the logs that have been given room since.
	unusedStore, unusedTemporal atomic.Int64
}

// New returns the guard of a folder that exists.
func New(dir string) *Guard { return &Guard{dir: dir} }

// RoomForFile returns ErrLow if a file of that size should not be written to the data folder.
func (g *Guard) RoomForFile(size int64) error {
	if s, known := g.measure(); known && !s.takesFile(size) {
		return ErrLow
	}
	return nil
}

// RoomForLog returns ErrLow if that much of a log should not be written to the store.
func (g *Guard) RoomForLog(size int) error {
	s, known := g.measure()
	if known && !s.takesLog(int64(size)) {
		return ErrLow
	}
	if s.unused.Store > 0 {
		g.unusedStore.Add(-int64(size))
	}
	return nil
}

// RoomForRuns returns ErrFull if no run should be added or started.
func (g *Guard) RoomForRuns() error {
	if s, known := g.measure(); known && !s.takesRuns() {
		return ErrFull
	}
	return nil
}

// measure knows nothing of a file system that gives no size, as some that are not local do.
func (g *Guard) measure() (_ space, known bool) {
	var disk syscall.Statfs_t
	if g == nil || syscall.Statfs(g.dir, &disk) != nil || disk.Blocks == 0 {
		return space{}, false
	}
	return space{
		total: int64(disk.Blocks) * int64(disk.Bsize), free: int64(disk.Bavail) * int64(disk.Bsize), //nolint:unconvert // Not on macOS.
		unused: Unused{max(g.unusedStore.Load(), 0), g.unusedTemporal.Load()},
	}, true
}
