package diskspace

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/rota/rota/internal/loop"
)

// The reserve is a file that only holds space, for when something else fills the disk.
// A running server frees half of it. That may be filled too, so the other half waits for the next start.
const (
	reserveFile = "reserve"
	reserveSize = 24 << 20
)

func (g *Guard) reservePath() string { return filepath.Join(g.dir, reserveFile) }

// MakeRoomToStart frees the whole reserve if the disk is full.
func (g *Guard) MakeRoomToStart() error {
	if s, known := g.measure(); known && s.free < minFree {
		return g.shrinkReserve(0)
	}
	return nil
}

// Run keeps the reserve, and logs what gives out, until ctx ends.
func (g *Guard) Run(ctx context.Context, log *slog.Logger, unused func(context.Context) (Unused, error)) {
	var last error
	loop.Loop{Doing: "keep a reserve on the disk", Every: time.Second, Log: log}.Run(ctx, func(ctx context.Context) error {
		err := g.tend(ctx, unused)
		s, known := g.measure()
		if shortage := s.shortage(); known && !errors.Is(shortage, last) {
			last = shortage
			g.announce(log, shortage, s.free)
		}
		return err
	})
}

func (s space) shortage() error {
	switch {
	case !s.takesRuns():
		return ErrFull
	case !s.takesLog(1 << 20): // Logs stop within one report of the floor.
		return ErrLow
	}
	return nil
}

func (g *Guard) announce(log *slog.Logger, shortage error, free int64) {
	log = log.With("folder", g.dir, "free_mb", free>>20)
	switch {
	case errors.Is(shortage, ErrFull):
		log.Error("the disk is full: no runs are added or started until there is room; open runs and retention carry on")
	case errors.Is(shortage, ErrLow):
		log.Warn("the disk is nearly full: long logs are cut short and no files are stored until there is room")
	default:
		log.Info("the disk has room again")
	}
}

func (g *Guard) tend(ctx context.Context, unused func(context.Context) (Unused, error)) (err error) {
	s, known := g.measure()
	switch {
	case !known:
		return nil
	case s.takesFile(reserveSize):
		g.setUnused(Unused{}) // It would change no answer, so it is not worth finding out.
		return g.fillReserve()
	case s.free < minFree:
		err = g.shrinkReserve(reserveSize / 2)
	}
	found, unknown := unused(ctx)
	g.setUnused(found)
	return errors.Join(err, unknown)
}

func (g *Guard) setUnused(unused Unused) {
	g.unusedStore.Store(unused.Store)
	g.unusedTemporal.Store(unused.Temporal)
}

func (g *Guard) reserved() (int64, error) {
	info, err := os.Stat(g.reservePath())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (g *Guard) shrinkReserve(size int64) error {
	if held, err := g.reserved(); held <= size {
		return err
	}
	return os.Truncate(g.reservePath(), size)
}

// fillReserve writes random bytes, since a file system that compresses would keep no space for zeros.
func (g *Guard) fillReserve() error {
	held, err := g.reserved()
	if held >= reserveSize || err != nil {
		return err
	}
	file, err := os.OpenFile(g.reservePath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, reserveSize-held)
	return errors.Join(err, file.Close())
}
