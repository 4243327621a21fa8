package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/project"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
)

// A keptRun is a folder with what a DAG's steps gave: STEP.json has a step's outputs, and STEP/ its files. "" holds nothing.
type keptRun string

// keptStep is one step of it, which succeeded.
type keptStep struct {
	Date    string          `json:"date"`
	EndedAt model.Time      `json:"ended_at"`
	Parts   []model.Outputs `json:"outputs"`
	Deleted []string        `json:"deleted,omitempty"`

	files map[string]string // Where each is, by its path in a step's folder, or "" if it was deleted.
}

func keptRunOf(p *localProject, spec *dag.Spec) keptRun {
	if p == nil {
		return ""
	}
	name := spec.Name
	if p.in.Environment != "" {
		name += "@" + p.in.Environment
	}
	return keptRun(filepath.Join(p.Root, project.RunFolder, name))
}

// keep saves a run of `rota run` in its project. After one step alone, what the others gave stays.
func (k keptRun) keep(ctx context.Context, api *client.Client, id string, spec *dag.Spec, only string) error {
	steps := spec.Steps
	if only != "" {
		steps = dag.Steps{spec.Step(only)}
	} else if err := os.RemoveAll(string(k)); err != nil {
		return err
	}
	err := cmp.Or(os.MkdirAll(string(k), 0o700), os.WriteFile(filepath.Join(string(k), "..", ".gitignore"), []byte("*\n"), 0o600))
	if err == nil {
		err = k.save(ctx, api, id, spec.Name, steps)
	}
	for _, step := range steps {
		if _, missing := os.Stat(k.folder(step)); missing == nil {
			say("The files of step %s are in %s.", step.Name, shortPath(k.folder(step)))
		}
	}
	return err
}

func (k keptRun) folder(step *dag.Step) string { return filepath.Join(string(k), step.Name) }

// save replaces some steps by what they gave in a run.
func (k keptRun) save(ctx context.Context, api *client.Client, id, name string, steps []*dag.Step) error {
	run, err := client.Get[protocol.RunView](ctx, api, client.Path("runs", id), nil)
	if err != nil {
		return err
	} else if run.DAG != name {
		return fmt.Errorf("%s is a run of %s, not of %s", id, run.DAG, name)
	}
	for _, step := range steps {
		if err := cmp.Or(os.MkdirAll(string(k), 0o700), os.RemoveAll(k.folder(step)+".json"), os.RemoveAll(k.folder(step))); err != nil {
			return err
		}
		if i := slices.IndexFunc(run.Steps, func(v protocol.StepView) bool { return v.Name == step.Name }); i >= 0 && run.Steps[i].State == model.Succeeded {
			if err := k.saveStep(ctx, api, run.Run, step, run.Steps[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// saveStep writes the outputs last, since they say that the step is there whole.
func (k keptRun) saveStep(ctx context.Context, api *client.Client, run model.Run, step *dag.Step, view protocol.StepView) (err error) {
	kept := keptStep{Date: run.Date, EndedAt: view.EndedAt, Parts: []model.Outputs{view.Outputs}}
	if view.Fanned {
		kept.Parts, err = outputsOfParts(ctx, api, run.ID, step.Name)
	}
	if err == nil && len(step.Produces) > 0 {
		kept.Deleted, err = saveFiles(ctx, runFiles{api, run.ID, []string{"step", step.Name, "all", "true"}}, k.folder(step))
	}
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(kept, "", "  ")
	return cmp.Or(err, os.WriteFile(k.folder(step)+".json", text, 0o600))
}

func outputsOfParts(ctx context.Context, api *client.Client, id, step string) ([]model.Outputs, error) {
	for all := []model.Outputs{}; ; {
		page, err := client.Get[[]protocol.PartView](ctx, api, client.Path("runs", id, "steps", step, "parts"), query("from", strconv.Itoa(len(all))))
		if err != nil || len(page) == 0 {
			return all, err
		}
		for _, part := range page {
			all = append(all, part.Outputs)
		}
	}
}

func saveFiles(ctx context.Context, run runFiles, dir string) (deleted []string, err error) {
	files, err := run.list(ctx, "")
	for i := 0; i < len(files) && err == nil; i++ {
		switch file, path := files[i], filepath.Join(dir, files[i].Path); {
		case !filepath.IsLocal(file.Path):
			err = fmt.Errorf("the server lists a file outside the run's folder: %q", file.Path)
		case file.Removed:
			deleted = append(deleted, file.Path)
		case file.Dir:
			err = os.MkdirAll(path, 0o700)
		default:
			err = cmp.Or(run.save(ctx, file, path), os.Chmod(path, file.Mode.Perm()|0o400))
		}
	}
	return deleted, err
}

// load passes over what a step gave before it came to have items, or ceased to.
func (k keptRun) load(step *dag.Step) (kept keptStep, found bool, err error) {
	if k == "" {
		return kept, false, nil
	}
	text, err := os.ReadFile(k.folder(step) + ".json")
	if errors.Is(err, fs.ErrNotExist) {
		return kept, false, nil
	} else if err = cmp.Or(err, json.Unmarshal(text, &kept)); err != nil {
		return kept, false, fmt.Errorf("read %s.json: %w", k.folder(step), err)
	}
	kept.files = map[string]string{}
	for _, name := range kept.Deleted {
		kept.files[name] = ""
	}
	err = fs.WalkDir(os.DirFS(k.folder(step)), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && name != "." {
			delete(kept.files, filepath.Dir(name)) // Only an empty folder is listed.
			kept.files[name] = filepath.Join(k.folder(step), name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return kept, step.Fans() || len(kept.Parts) == 1, err
}
