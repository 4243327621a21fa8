package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/project"
	"github.com/rota/rota/internal/validate"
)

func validateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check projects, files, or all the YAML files in folders",
		Long: "Reports every fault at once. A path within a project stands for the whole of it, in each of its environments.\n" +
			"The DAGs, calendars and pools that a file names are looked for in its folder or project, and among the other paths.",
		Args: cobra.MinimumNArgs(1),
	}
	asJSON, environment := jsonFlag(command), command.Flags().String("env", "", "check projects in this environment only")
	command.RunE = func(_ *cobra.Command, paths []string) error {
		checked, faults, err := validatePaths(*environment, paths)
		if err != nil {
			return err
		}
		if *asJSON {
			if err := present(true, append(dag.Faults{}, faults...), nil); err != nil || len(faults) == 0 {
				return err
			}
			return errReported
		}
		if len(faults) == 0 {
			fmt.Println(plural(checked, "file"), "checked, no faults")
		}
		return reportFaults(faults)
	}
	return command
}

func validatePaths(environment string, paths []string) (checked int, faults dag.Faults, err error) {
	found, err := findProjects(environment, paths...)
	if err != nil {
		return 0, nil, err
	}
	files, faults := parseFiles(found.Files)
	printWarnings(files)
	var variants []*localProject // Each project, in each environment.
	checked, roots := len(files), found.Roots
	for i := 0; i < len(roots); i++ {
		own, err := readVariants(roots[i], environment, i >= len(found.Roots), paths)
		if projectFaults, ok := errors.AsType[dag.Faults](err); ok {
			faults = append(faults, projectFaults...)
			continue
		} else if err != nil {
			return 0, nil, err
		}
		own[0].printNotes()
		printWarnings(own[0].files)
		variants, checked = append(variants, own...), checked+len(own[0].files)+1
		roots = append(roots, slices.DeleteFunc(own[0].Nested, func(root string) bool { return slices.Contains(roots, root) || !liesInAny(root, paths) })...)
	}
	beside := &neighbours{of: files}
	faults = append(faults, validate.Together(definitionsOf(files), func(kind dag.Kind, name string) *dag.Definition {
		return cmp.Or(beside.lookup(kind, name), lookupIn(variants, "", kind, name))
	}, time.Now())...)
	return checked, append(faults, checkVariants(variants, files)...), nil
}

// readVariants parses a project in one environment, or in all that it can be deployed to.
// One that was only found within another need not have that environment.
func readVariants(root, environment string, nested bool, paths []string) (variants []*localProject, err error) {
	opened, err := project.Open(root)
	if err == nil {
		err = opened.CheckLimits()
	}
	if err != nil {
		return nil, err
	}
	environments := opened.File.EnvironmentNames()
	if environment != "" && (!nested || slices.Contains(environments, environment)) {
		environments = []string{environment}
	} else if !opened.File.NeedsEnvironment() {
		environments = slices.Insert(environments, 0, "")
	}
	for _, name := range environments {
		p, err := inEnvironment(opened, name)
		if err != nil {
			return nil, err
		}
		variants = append(variants, p)
	}
	return variants, variants[0].checkStrays(paths)
}

// checkStrays leaves other tools' files alone, even if a hook names them, and says which of Rota's would not be deployed.
func (p *localProject) checkStrays(paths []string) error {
	for _, path := range p.strays(paths) {
		text, err := dag.ReadFile(path)
		if err != nil {
			return err
		}
		if !dag.LooksLikeDefinition(text) {
			continue
		}
		_, faults, err := p.parseFile(path)
		p.faults = append(p.faults, faults...)
		if say("%s is none of the definitions of the project %s, so it is not deployed as one.", path, p.in.Name); err != nil {
			return err
		}
	}
	return nil
}

func liesInAny(root string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		path, _ = filepath.Abs(path)
		way, err := filepath.Rel(path, root)
		return err == nil && filepath.IsLocal(way)
	})
}

// lookupIn finds a definition in any project but one.
func lookupIn(projects []*localProject, except string, kind dag.Kind, name string) *dag.Definition {
	for _, p := range projects {
		if p.Root == except {
			continue
		}
		if found := findIn(p.files, kind, name); found != nil {
			return found
		}
	}
	return nil
}

func findIn(files []localFile, kind dag.Kind, name string) *dag.Definition {
	if i := slices.IndexFunc(files, func(f localFile) bool { return f.Kind == kind && f.Name == name }); i >= 0 {
		return files[i].Definition
	}
	return nil
}

// checkVariants reports each fault once, with the first environment that has it unless that is the project's first.
func checkVariants(variants []*localProject, others []localFile) (faults dag.Faults) {
	seen := map[dag.Fault]bool{}
	for i, p := range variants {
		together := validate.Together(definitionsOf(p.files), func(kind dag.Kind, name string) *dag.Definition {
			return cmp.Or(findIn(others, kind, name), lookupIn(variants, p.Root, kind, name))
		}, time.Now())
		for _, fault := range append(p.faults, together...) {
			same := fault
			same.Message = strings.Replace(fault.Message, "project "+p.in.String(), "project", 1)
			if seen[same] {
				continue
			}
			if seen[same] = true; i > 0 && variants[i-1].Root == p.Root && same == fault {
				fault.Message += " (with --env " + p.in.Environment + ")"
			}
			faults = append(faults, fault)
		}
	}
	return faults
}

func printWarnings(files []localFile) {
	for _, file := range files {
		for _, warning := range fromHere(file.Warnings()) {
			say("%s", warning.Error())
		}
	}
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the YAML files, for editors",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := dag.Schema()
			if err == nil {
				_, err = os.Stdout.Write(schema)
			}
			return err
		},
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
