// Package movestep is the built-in step move: it archives or delivers files as they are.
package movestep

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/stepfiles"
	"github.com/rota/rota/internal/location"
)

// Handler runs the steps that say `uses: move`.
var Handler = activities.Func("move", run)

type outputs struct {
	// Paths are the targets.
	Paths []string `json:"paths"`
	Bytes int64    `json:"bytes"`
}

// A plan is the files that an attempt has set out to move. It is the checkpoint, so that the next attempt
// can tell a file that has been moved from one that never came.
type plan struct {
	// Request is a digest of the names in the input, which a person may change before a retry.
	Request string          `json:"request"`
	Files   []location.File `json:"files"`
	// Done counts the files that are known to be moved. Their targets may have been taken since, and must not be delivered again.
	Done int `json:"done"`
}

// A transfer is one file, and how far it has got.
type transfer struct {
	source         location.File
	target         string
	arrived, moved bool
}

type runner struct {
	location.Mover
	step *activities.Step
	in   input
}

func run(ctx context.Context, step *activities.Step, in input) (outputs, error) {
	r := runner{step: step, in: in, Mover: location.Mover{
		From: &location.Client{Dir: step.Dir, Connection: in.From.Connection}, To: &location.Client{Dir: step.Dir, Connection: in.To.Connection},
		Overwrite: in.Overwrite, KeepSource: in.KeepSource,
	}}
	defer r.From.Close()
	defer r.To.Close()
	out, err := r.run(ctx)
	if err != nil {
		return outputs{}, fmt.Errorf("move %s to %s: %w", in.selection(), cmp.Or(in.To.File, in.To.Folder), cmp.Or(context.Cause(ctx), stepfiles.Final(err)))
	}
	return out, nil
}

// run checks every file before it moves the first.
func (r runner) run(ctx context.Context) (out outputs, err error) {
	p := plan{Request: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, r.in.selection().Name, r.in.From.Files, r.in.To.File, r.in.To.Folder)))}
	var earlier plan
	if err := r.step.LoadCheckpoint(&earlier); err != nil || earlier.Request != p.Request {
		earlier = plan{}
	}
	transfers, err := r.find(ctx, earlier)
	if err != nil {
		return out, err
	}
	taken := map[string]string{}
	for _, t := range transfers {
		if other, clash := taken[t.target]; clash {
			return out, activities.NoRetry(fmt.Errorf("both %s and %s would become %s", other, t.source.Path, t.target))
		}
		if stepfiles.InFolder(r.step, t.target) && !r.KeepSource && !stepfiles.InFolder(r.step, t.source.Path) {
			return out, activities.NoRetry(errors.New("the target is in the step's folder, which is thrown away: give an absolute path or a URL, or set keep_source: true"))
		}
		taken[t.target], p.Files = t.source.Path, append(p.Files, stepfiles.LastingFile(r.step, t.source))
		out.Paths, out.Bytes = append(out.Paths, stepfiles.Lasting(r.step, t.target)), out.Bytes+t.source.Bytes
	}
	if !stepfiles.FitsOutputs(p) || !stepfiles.FitsOutputs(out) {
		return out, activities.NoRetry(fmt.Errorf("%d files are too many for one step: share them out with for_each and narrower patterns", len(transfers)))
	}
	for i, t := range transfers {
		if !t.moved {
			if transfers[i].arrived, err = r.Check(ctx, t.source, t.target); err != nil {
				return out, err
			}
		}
	}
	p.Done = earlier.Done
	return out, r.carryOut(ctx, p, transfers)
}

func (r runner) carryOut(ctx context.Context, p plan, transfers []transfer) error {
	if err := r.step.SaveCheckpoint(ctx, p); err != nil {
		return err
	}
	saveEvery := len(transfers)/100 + 1 // A checkpoint holds all the names.
	for i, t := range transfers {
		r.step.Progress("file %d of %d", i+1, len(transfers))
		if t.moved {
			r.step.Log.Info("moved before", "from", t.source.Path, "to", t.target)
			continue
		}
		if err := r.Move(ctx, t.source, t.target, t.arrived); err != nil {
			_ = r.step.SaveCheckpoint(ctx, p) // Without it, the next attempt goes by the targets.
			return err
		}
		r.step.Log.Info("moved", "from", t.source.Path, "to", t.target, "bytes", t.source.Bytes)
		// What is moved into the step's folder goes with it, if the attempt fails.
		if !stepfiles.InFolder(r.step, t.target) {
			p.Done = i + 1
		}
		if (i+1)%saveEvery == 0 {
			if err := r.step.SaveCheckpoint(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// find keeps to the files of an earlier attempt, if there was one.
func (r runner) find(ctx context.Context, earlier plan) (transfers []transfer, err error) {
	wanted := r.in.From.Files
	switch {
	case wanted != nil:
	case earlier.Files != nil:
		for _, file := range earlier.Files { // One that has changed since is moved as it is now.
			wanted = append(wanted, location.File{Path: file.Path})
		}
	default:
		if wanted, err = r.From.Find(ctx, r.in.selection()); err != nil {
			return nil, err
		}
	}
	var found []location.File
	for i, file := range wanted {
		t := transfer{source: file, target: r.in.target(r.step.Dir, file), moved: i < earlier.Done}
		if i < len(earlier.Files) {
			t.source = earlier.Files[i]
		}
		if !t.moved {
			if t, err = r.look(ctx, t, file); err != nil {
				return nil, err
			}
		}
		found, transfers = append(found, t.source), append(transfers, t)
	}
	return transfers, stepfiles.CheckFresh(r.step, r.in.selection(), found)
}

// look finds a file as it is now. One that is gone has been moved if it is known to have been there, and its target has its size.
func (r runner) look(ctx context.Context, t transfer, wanted location.File) (transfer, error) {
	now, err := r.From.Confirm(ctx, wanted)
	if !errors.Is(err, fs.ErrNotExist) || t.source.Version == "" || r.KeepSource {
		t.source = now
		return t, err
	}
	if err := r.CheckArrived(ctx, t.source, t.target); err != nil {
		return t, fmt.Errorf("%s is gone, and has not been moved: %w", wanted.Path, err)
	}
	t.moved = true
	return t, nil
}
