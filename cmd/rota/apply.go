package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
)

const switchUsage = "let a project take the place of the same one in another environment"

func applyCommand() *cobra.Command {
	var request protocol.ApplyRequest
	command := &cobra.Command{
		Use: "apply PATH...", Short: "Deploy a project, or add or change definitions: all of them, or none", Args: cobra.MinimumNArgs(1),
		Long: "A path within a project stands for the whole of it: its definitions and its files are stored, and what has left it is deleted.\n" +
			"Any other folder is a source: its git remote and its path in the repository, or else this host and its absolute path.\n" +
			"If a definition from the same source is no longer there, give --prune or --keep.",
	}
	flags, environment := command.Flags(), environmentFlag(command)
	flags.BoolVar(&request.DryRun, "dry-run", false, "only show what would change")
	flags.BoolVar(&request.Prune, "prune", false, "delete the definitions that the source no longer has")
	flags.BoolVar(&request.Keep, "keep", false, "leave those definitions in force")
	flags.BoolVar(&request.SwitchEnvironment, "switch-env", false, switchUsage)
	flags.BoolVar(&request.TakeOver, "take-over", false, "let a definition take the place of another project's")
	name := flags.String("source", "", "the name of the source, in place of the folder's git remote or path")
	command.MarkFlagsMutuallyExclusive("prune", "keep")
	command.MarkFlagsMutuallyExclusive("switch-env", "keep")
	asJSON := jsonFlag(command)
	return withServer(command, nil, func(ctx context.Context, api *client.Client, paths []string) error {
		files, projects, err := readForApply(*environment, paths)
		if err != nil {
			return err
		}
		if err := addSources(ctx, &request, files, projects, paths, *name); err != nil {
			return err
		}
		applied, err := apply(ctx, api, request, files, projects)
		if err != nil {
			return err
		}
		for _, warning := range fromHere(applied.Warnings) {
			say("%s", warning.Error())
		}
		return present(*asJSON, applied.Edits, func() {
			printEdits(applied.Edits, request.DryRun)
			printProjectEdits(applied, request.DryRun)
			if request.DryRun {
				say("This was a dry run: nothing has changed.")
			}
		})
	})
}

func readForApply(environment string, paths []string) (files []localFile, projects []*localProject, err error) {
	found, err := findProjects(environment, paths...)
	if err != nil {
		return nil, nil, err
	}
	files, faults := parseFiles(found.Files)
	for _, root := range found.Roots {
		p, err := openProject(root, environment)
		if err != nil {
			return nil, nil, err
		}
		if strays := p.strays(paths); len(strays) > 0 {
			return nil, nil, fmt.Errorf("%s lies in the project %s, and is none of its definitions; see definitions in %s", strays[0], p.in.Name, p.Shown("rota.yaml"))
		}
		p.printNotes()
		projects, faults = append(projects, p), append(faults, p.faults...)
	}
	return files, projects, reportFaults(faults)
}

// apply returns in Missing what it has sent or, in a dry run, would send.
func apply(ctx context.Context, api *client.Client, request protocol.ApplyRequest, files []localFile, projects []*localProject) (applied protocol.Applied, err error) {
	if request.Files, err = forServer(files); err != nil {
		return applied, err
	}
	for _, p := range projects {
		deployment, err := p.deployment()
		if err != nil {
			return applied, err
		}
		request.Projects = append(request.Projects, deployment)
	}
	applied, err = client.Post[protocol.Applied](ctx, api, "/definitions", request)
	if err == nil && len(applied.Faults) == 0 && len(applied.Missing) > 0 && !request.DryRun {
		applied, err = sendContent(ctx, api, request, projects, applied.Missing)
	}
	if err != nil {
		return applied, err
	}
	if len(projects) == 1 { // The server knows its files by their paths from the root.
		for _, faults := range []dag.Faults{applied.Faults, applied.Warnings} {
			for i, fault := range faults {
				if slices.ContainsFunc(projects[0].files, func(f localFile) bool { return f.inProject == fault.File }) {
					faults[i].File = projects[0].Shown(fault.File)
				}
			}
		}
	}
	return applied, reportFaults(applied.Faults)
}

func wouldBe(action string, dryRun bool) string {
	if dryRun && action != protocol.Unchanged {
		return "would be " + action
	}
	return action
}

// printEdits shows the text of a new file only in a dry run, where seeing it is the point.
func printEdits(edits []protocol.Edit, dryRun bool) {
	for _, edit := range edits {
		fmt.Printf("%s %s %s (version %d)\n", edit.Kind, edit.Name, wouldBe(edit.Action, dryRun), edit.Version)
		if edit.TakenFrom != "" {
			say("%s came from another source, %s, and this file takes its place.", edit.Name, oneLine(edit.TakenFrom))
		}
		if edit.Action == protocol.Changed || dryRun {
			printDiff(edit.Diff)
		}
	}
}

// printProjectEdits lists every file only in a dry run.
func printProjectEdits(applied protocol.Applied, dryRun bool) {
	const most = 20
	for _, p := range applied.Projects {
		for i, edit := range p.Edits {
			if i == most && !dryRun {
				fmt.Println("and", plural(len(p.Edits)-most, "more file"))
				break
			}
			fmt.Println("file", edit.Path, wouldBe(edit.Action, dryRun))
		}
		fmt.Printf("project %s ships %s\n", &dag.Project{Name: p.Name, Environment: p.Environment}, plural(p.Files, "file"))
	}
	if len(applied.Projects) > 0 {
		fmt.Printf("%s %s (%s)\n", plural(len(applied.Missing), "file"), wouldBe("sent", dryRun), plural(int(manifest.Manifest(applied.Missing).Size()), "byte"))
	}
}

func printDiff(diff string) {
	for line := range strings.Lines(diff) {
		line = printable(strings.TrimRight(line, "\r\n"))
		if colour, marked := map[string]string{"+": green, "-": red, "@": cyan}[line[:min(len(line), 1)]]; marked {
			line = paint(colour, line)
		}
		fmt.Println(line)
	}
}
