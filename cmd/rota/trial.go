package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/secrets/mask"
	"github.com/rota/rota/internal/text/spelling"
)

// trialFlags are those with which `rota run` runs less than a whole DAG.
type trialFlags struct {
	step, from string
	outputs    []string
	skipWaits  bool
	server     connection
}

func (f *trialFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.step, "step", "", "run only this step, with what the steps before it gave when they last ran here")
	flags.StringArrayVar(&f.outputs, "output", nil, `an output of a step that does not run, as STEP.NAME=text, STEP.NAME:=JSON or STEP={"NAME": JSON}`)
	flags.StringVar(&f.from, "from-run", "", "with --step: take what the steps before it gave in this run on a server")
	flags.BoolVar(&f.skipWaits, "skip-waits", false, "let every wait succeed at once")
	f.server.addFlags(command)
}

// trial gathers what stands in for the steps that do not run. It adds their files to those of the project, which may be nil.
// scratch is a folder that lasts as long as the run.
func (f *trialFlags) trial(ctx context.Context, spec *dag.Spec, p *localProject, scratch string) (trial model.Trial, err error) {
	trial = model.Trial{DAG: spec.Name, Step: f.step, SkipWaits: f.skipWaits, Given: map[string][]model.Outputs{}}
	if f.step == "" && f.from != "" {
		return trial, errors.New("--from-run works only with --step")
	}
	if f.step != "" {
		err = f.takeEarlier(ctx, &trial, spec, p, scratch)
	}
	for i := 0; i < len(f.outputs) && err == nil; i++ {
		err = giveOutput(&trial, spec, f.outputs[i])
	}
	if err == nil && f.step != "" {
		err = checkGiven(trial, spec, p)
	}
	return trial, err
}

func stepOf(spec *dag.Spec, name string) (*dag.Step, error) {
	if step := spec.Step(name); step != nil {
		return step, nil
	}
	names := make([]string, len(spec.Steps))
	for i, step := range spec.Steps {
		names[i] = step.Name
	}
	return nil, fmt.Errorf("%s has no step %q%s", spec.Name, name, cmp.Or(spelling.Hint(name, slices.Values(names)), "; it has "+firstFew(names)))
}

func (f *trialFlags) takeEarlier(ctx context.Context, trial *model.Trial, spec *dag.Spec, p *localProject, scratch string) error {
	step, err := stepOf(spec, f.step)
	if err != nil {
		return err
	}
	upstream, kept := spec.Upstream(step), keptRunOf(p, spec)
	if f.from != "" {
		api, err := f.server.connect()
		if err != nil {
			return err
		}
		kept = keptRun(scratch)
		if err := kept.save(ctx, api, f.from, spec.Name, upstream); err != nil {
			return err
		}
	}
	for _, before := range upstream {
		result, found, err := kept.load(before)
		if err != nil {
			return err
		} else if !found {
			continue
		}
		say("Step %s is taken from the run for %s, which ended at %s.", before.Name, result.Date, clock(result.EndedAt))
		if trial.Given[before.Name] = result.Parts; p != nil {
			maps.Copy(p.extra, result.files)
		}
	}
	return nil
}

func giveOutput(trial *model.Trial, spec *dag.Spec, flag string) error {
	target, value, hasValue := strings.Cut(flag, "=")
	name, output, named := strings.Cut(target, ".")
	step, err := stepOf(spec, name)
	switch {
	case !hasValue || named && output == "":
		return fmt.Errorf(`--output takes STEP.NAME=text, or STEP={"NAME": JSON}, not %q`, flag)
	case err != nil:
		return err
	case name == trial.Step || trial.Step == "" && (step.Wait == nil || !trial.SkipWaits):
		return fmt.Errorf("step %s will run, so it takes no --output: that is for the steps that --step or --skip-waits leaves out", name)
	case step.Fans():
		var parts []model.Outputs
		if named || json.Unmarshal([]byte(value), &parts) != nil {
			return fmt.Errorf(`step %s has items or shards: give a set of outputs for each, as in --output '%[1]s=[{"rows": 5}, {"rows": 7}]'`, name)
		}
		trial.Given[name] = parts
		return nil
	}
	outputs := model.Outputs{}
	if named {
		if outputs, err = protocol.ParseOutputs([]string{output + "=" + value}); err != nil {
			return err
		}
	} else if json.Unmarshal([]byte(value), &outputs) != nil {
		return fmt.Errorf(`--output %s= takes a JSON object, as in '%[1]s={"rows": 5}'`, name)
	}
	merged := model.Outputs{}
	for _, set := range append(trial.Given[name], outputs) {
		maps.Copy(merged, set)
	}
	trial.Given[name] = []model.Outputs{merged}
	return nil
}

// checkGiven keeps a step from running on outputs that are absent or masked, which ?? or a script would take as they come.
func checkGiven(trial model.Trial, spec *dag.Spec, p *localProject) error {
	reads := spec.Step(trial.Step).ReadsToRun()
	for _, name := range reads.Steps {
		parts, given := trial.Given[name]
		if !given {
			advice := "or name a run that has them with --from-run"
			if p != nil {
				advice = "run that step first, " + advice
			}
			return fmt.Errorf("step %s reads step %s: give its outputs with --output %[2]s.NAME=text, %s", trial.Step, name, advice)
		}
		for _, outputs := range parts {
			for output, value := range outputs {
				if read := reads.Outputs[name]; strings.Contains(string(value), mask.Stars) && (slices.Contains(read, "") || slices.Contains(read, output)) {
					return fmt.Errorf("the output %s of step %s held a secret, which was not kept: give it with --output", output, name)
				}
			}
		}
	}
	return nil
}
