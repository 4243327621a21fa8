// Package copystep is the built-in step copy: it streams rows between databases and CSV, JSON, Parquet or Excel files.
package copystep

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/stepfiles"
	"github.com/rota/rota/internal/location"
)

// Handler runs the steps that say `uses: copy`.
var Handler = activities.Func("copy", run)

type outputs struct {
	Rows    int64    `json:"rows"`
	Columns []string `json:"columns"`
	// Rejected counts the bad rows, which Rows does not.
	Rejected int `json:"rejected"`
	// Created is true if the table was missing.
	Created bool   `json:"created"`
	File    string `json:"file,omitempty"`
	// Files are those that were read.
	Files []location.File `json:"files,omitempty"`
}

func run(ctx context.Context, step *activities.Step, in input) (outputs, error) {
	out, err := transfer(ctx, step, in)
	if err != nil {
		return outputs{}, fmt.Errorf("copy %s to %s: %w", cmp.Or(in.From.selection().String(), in.From.Table, "the query"), cmp.Or(in.To.File, in.To.Table), cmp.Or(context.Cause(ctx), stepfiles.Final(err)))
	}
	if !stepfiles.FitsOutputs(out) {
		step.Log.Warn("the output files is left out, as it is too large: a step that reads it will fail", "files", len(out.Files))
		out.Files = nil
	}
	step.Progress("%d rows", out.Rows)
	step.Log.Info("copied", "rows", out.Rows, "to", cmp.Or(in.To.File, in.To.Table))
	return out, nil
}

func transfer(ctx context.Context, step *activities.Step, in input) (out outputs, err error) {
	src := &source{step: step, in: in}
	defer src.close()
	defer func() {
		for _, file := range src.files.found {
			out.Files = append(out.Files, stepfiles.LastingFile(step, file))
		}
		if err == nil || errors.Is(err, location.ErrChanged) {
			return
		}
		if cause := src.checkUnchanged(ctx); errors.Is(cause, location.ErrChanged) { // Such a file often ends in half a row.
			err = cause
		}
	}()
	if err := src.open(ctx); err != nil {
		return outputs{}, err
	}
	if in.To.File != "" {
		out, err = toFile(ctx, src)
	} else {
		out, err = toTable(ctx, src)
	}
	if out.Rejected = len(src.rejected.rows); err != nil {
		return out, src.explainFailure(ctx, err)
	}
	return out, nil
}
