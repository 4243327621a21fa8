package location

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/rota/rota/internal/atomicfile"
)

// Mover moves files as they are. It deletes a source only when its target is whole, and can repeat a move that was cut short.
type Mover struct {
	From, To *Client
	// Overwrite lets a target with other content be replaced.
	Overwrite  bool
	KeepSource bool
}

// Check refuses a move that would lose a file, and reports whether the target has the content already. It changes nothing that lasts.
func (m Mover) Check(ctx context.Context, source File, name string) (arrived bool, err error) {
	target, err := m.To.Stat(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case errors.Is(err, fs.ErrPermission) && target.Path == source.Path:
		return false, errOneFile(source, target)
	case errors.Is(err, fs.ErrPermission) && m.Overwrite: // Some places take deliveries, and show nothing.
		return false, nil
	case errors.Is(err, fs.ErrPermission):
		return false, fmt.Errorf("%w; if you may write there but not look, set overwrite: true", err)
	case err != nil:
		return false, err
	case target.IsFolder:
		return false, refusal{fmt.Errorf("%s is a folder: to move into it, name it as to.folder", target.Path)}
	}
	if one, err := m.isOneFile(ctx, source, target); err != nil {
		return false, err
	} else if one {
		return false, errOneFile(source, target)
	}
	if m.Overwrite {
		return false, nil
	}
	if target.Bytes == source.Bytes {
		ours, theirs := sha256.New(), sha256.New()
		if err := m.From.Read(ctx, source, ours); err != nil {
			return false, err
		}
		if err := m.To.Read(ctx, target, theirs); err != nil || bytes.Equal(ours.Sum(nil), theirs.Sum(nil)) {
			return err == nil, err
		}
	}
	return false, refusal{fmt.Errorf("%s exists, and differs from %s: choose another name, such as a folder for each run, or set overwrite: true", target.Path, source.Path)}
}

func errOneFile(source, target File) error {
	return refusal{fmt.Errorf("%s and %s are the same file", source.Path, target.Path)}
}

// isOneFile sees through links, and through two names for one server: deleting such a source would delete its target.
func (m Mover) isOneFile(ctx context.Context, source, target File) (bool, error) {
	if !IsRemote(source.Path) && !IsRemote(target.Path) {
		a, errA := os.Stat(source.Path)
		b, errB := os.Stat(target.Path)
		return errA == nil && errB == nil && os.SameFile(a, b), cmp.Or(errA, errB)
	}
	switch {
	case source.Path == target.Path && m.From.Connection.Endpoint == m.To.Connection.Endpoint:
		return true, nil
	case m.KeepSource || source.Bytes != target.Bytes || source.Modified.Unix() != target.Modified.Unix():
		return false, nil
	case m.To.isLink(ctx, target.Path):
		return true, nil
	case path.Base(source.Path) != path.Base(target.Path):
		return false, nil
	}
	probe := atomicfile.DraftName()
	written, err := m.To.Write(ctx, folderOf(target.Path)+probe, func(io.Writer) error { return nil })
	if err != nil {
		return false, err
	}
	defer func() { _ = m.To.remove(ctx, written) }() // An archive may forbid that.
	if _, err = m.From.Stat(ctx, folderOf(source.Path)+probe); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Move moves a file that Check has passed, with its answer. It fails if the source is no longer as it was seen.
func (m Mover) Move(ctx context.Context, source File, name string, arrived bool) error {
	if err := m.From.CheckUnchanged(ctx, source); err != nil {
		return err
	}
	if !arrived && !m.Overwrite { // Much time may have passed.
		var err error
		if arrived, err = m.Check(ctx, source, name); err != nil {
			return err
		}
	}
	if !arrived {
		if renamed, err := m.rename(ctx, source, name); renamed || err != nil {
			return err
		}
		if _, err := m.To.Write(ctx, name, func(to io.Writer) error { return m.From.Read(ctx, source, to) }); err != nil {
			return err
		}
	}
	if m.KeepSource {
		return nil
	}
	// Whoever a file is delivered to may take it at once, or allow no look.
	if err := m.CheckArrived(ctx, source, name); err != nil && (arrived || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission)) {
		return err
	}
	if err := m.From.CheckUnchanged(ctx, source); err != nil {
		return err
	}
	return m.From.remove(ctx, source.Path)
}

// rename reports false, and no error, if the file has to be copied instead: as it has from one disk to another.
func (m Mover) rename(ctx context.Context, source File, name string) (bool, error) {
	system, from, err := m.From.open(ctx, source.Path)
	to, _ := parse(Resolve(m.To.Dir, name)) // Check has passed it.
	if err != nil || m.KeepSource || from.root != to.root || m.From.Connection != m.To.Connection {
		return false, err
	}
	within := source
	within.Path = from.path
	if err := system.rename(ctx, within, to.path); err != nil {
		if m.From.CheckUnchanged(ctx, source) != nil {
			return false, about(from, err)
		}
		return false, nil
	}
	return true, nil
}

// CheckArrived fails unless the target exists, with the size of the source.
func (m Mover) CheckArrived(ctx context.Context, source File, name string) error {
	target, err := m.To.Stat(ctx, name)
	if err == nil && (target.IsFolder || target.Bytes != source.Bytes) {
		return fmt.Errorf("%s has %d bytes, and %s had %d", target.Path, target.Bytes, source.Path, source.Bytes)
	}
	return err
}

func (c *Client) isLink(ctx context.Context, name string) bool {
	system, a, err := c.open(ctx, name)
	return err == nil && system.isLink(a.path)
}

func (c *Client) remove(ctx context.Context, name string) error {
	system, a, err := c.open(ctx, name)
	if err != nil {
		return err
	}
	return about(a, system.remove(ctx, a.path))
}
