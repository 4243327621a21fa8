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
	transfers, err := r.find(ctx, earlier.Files)
	if err != nil {
		return out, err
	}
	taken := map[string]string{}
	for _, t := range transfers {
		if other, clash := taken[t.target]; clash {
			return out, activities.NoRetry(fmt.Errorf("both %s and %s would become %s", other, t.source.Path, t.target))
		}
		taken[t.target], p.Files = t.source.Path, append(p.Files, t.source)
		out.Paths, out.Bytes = append(out.Paths, t.target), out.Bytes+t.source.Bytes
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
	if err := r.step.SaveCheckpoint(ctx, p); err != nil {
		return out, err
	}
	for i, t := range transfers {
		r.step.Progress("file %d of %d", i+1, len(transfers))
		if t.moved {
			r.step.Log.Info("moved before", "from", t.source.Path, "to", t.target)
			continue
		}
		if err := r.Move(ctx, t.source, t.target, t.arrived); err != nil {
			return out, err
		}
		r.step.Log.Info("moved", "from", t.source.Path, "to", t.target, "bytes", t.source.Bytes)
	}
	return out, nil
}

// find keeps to the files of an earlier attempt, if there was one.
func (r runner) find(ctx context.Context, earlier []location.File) (transfers []transfer, err error) {
	wanted := r.in.From.Files
	switch {
	case wanted != nil:
	case earlier != nil:
		for _, file := range earlier { // One that has changed since is moved as it is now.
			wanted = append(wanted, location.File{Path: file.Path})
		}
	default:
		if wanted, err = r.From.Find(ctx, r.in.selection()); err != nil {
			return nil, err
		}
	}
	var found []location.File
	for i, file := range wanted {
		source, err := r.From.Confirm(ctx, file)
		t := transfer{source: source, target: r.in.target(r.step.Dir, file)}
		if i < len(earlier) {
			file = earlier[i]
		}
		if errors.Is(err, fs.ErrNotExist) && file.Version != "" && !r.KeepSource {
			t.source, t.moved = file, true
			if failure := r.CheckArrived(ctx, file, t.target); failure != nil {
				return nil, fmt.Errorf("%s is gone, and has not been moved: %w", file.Path, failure)
			}
		} else if err != nil {
			return nil, err
		}
		found, transfers = append(found, t.source), append(transfers, t)
	}
	return transfers, stepfiles.CheckFresh(r.step, r.in.selection(), found)
}
