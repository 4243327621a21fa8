package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
)

func applyCommand() *cobra.Command {
	var request protocol.ApplyRequest
	command := &cobra.Command{
		Use: "apply PATH...", Short: "Add or change definitions: all of them, or none", Args: cobra.MinimumNArgs(1),
		Long: "Adds or changes definitions: all of them, or none. A folder is a source: its git remote and its path in the repository,\n" +
			"or else this host and its absolute path. If a definition from the same source is no longer there, give --prune or --keep.",
	}
	flags := command.Flags()
	flags.BoolVar(&request.DryRun, "dry-run", false, "only show what would change")
	flags.BoolVar(&request.Prune, "prune", false, "delete the definitions that the source no longer has")
	flags.BoolVar(&request.Keep, "keep", false, "leave those definitions in force")
	name := flags.String("source", "", "the name of the source, in place of the folder's git remote or path")
	command.MarkFlagsMutuallyExclusive("prune", "keep")
	asJSON := jsonFlag(command)
	return withServer(command, nil, func(ctx context.Context, api *client.Client, paths []string) error {
		files, faults, err := readFiles(paths...)
		if err != nil {
			return err
		}
		if err = reportFaults(faults); err != nil {
			return err
		}
		printWarnings(files)
		if err := addSources(ctx, &request, files, paths, *name); err != nil {
			return err
		}
		applied, err := apply(ctx, api, request, files)
		if err != nil {
			return err
		}
		return present(*asJSON, applied.Edits, func() {
			printEdits(applied.Edits, request.DryRun)
			if request.DryRun {
				say("This was a dry run: nothing has changed.")
			}
		})
	})
}

func apply(ctx context.Context, api *client.Client, request protocol.ApplyRequest, files []localFile) (protocol.Applied, error) {
	for _, file := range files {
		sent, err := file.forServer()
		if err != nil {
			return protocol.Applied{}, err
		}
		request.Files = append(request.Files, sent)
	}
	applied, err := client.Post[protocol.Applied](ctx, api, "/definitions", request)
	if err != nil {
		return applied, err
	}
	return applied, reportFaults(applied.Faults)
}

// printEdits shows the text of a new file only in a dry run, where seeing it is the point.
func printEdits(edits []protocol.Edit, dryRun bool) {
	for _, edit := range edits {
		action := edit.Action
		if dryRun && action != protocol.Unchanged {
			action = "would be " + action
		}
		fmt.Printf("%s %s %s (version %d)\n", edit.Kind, edit.Name, action, edit.Version)
		if edit.TakenFrom != "" {
			say("%s came from another source, %s, and this file takes its place.", edit.Name, oneLine(edit.TakenFrom))
		}
		if edit.Action == protocol.Changed || dryRun {
			printDiff(edit.Diff)
		}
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

func kindFlag(command *cobra.Command) *string {
	return command.Flags().String("kind", "dag", "dag, calendar, pool, group or channel")
}

func deleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete NAME", Short: "Delete a definition; a DAG's history stays", Args: cobra.ExactArgs(1)}
	kind := kindFlag(command)
	return withServer(command, dagNames, func(ctx context.Context, api *client.Client, args []string) error {
		if err := api.Do(ctx, http.MethodDelete, client.Path("definitions", *kind, args[0]), nil, nil); err != nil {
			return err
		}
		fmt.Println(*kind, args[0], "deleted")
		return nil
	})
}

func definitionsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list KIND", Short: "List the definitions of a kind: calendars, pools, groups, channels or dags",
		Args: cobra.ExactArgs(1), ValidArgs: []string{"calendars", "pools", "groups", "channels", "dags"},
	}
	asJSON := jsonFlag(command)
	return withServer(command, nil, func(ctx context.Context, api *client.Client, args []string) error {
		listings, err := client.Get[[]model.Listing](ctx, api, client.Path("definitions", strings.TrimSuffix(args[0], "s")), nil)
		if err != nil {
			return err
		}
		return present(*asJSON, listings, func() {
			rows := newTable("NAME", "VERSION", "FILE", "SOURCE", "DESCRIPTION")
			for _, listing := range listings {
				rows.add(listing.Name, fmt.Sprint(listing.Version), oneLine(listing.File), orDash(oneLine(listing.AppliedFrom)), oneLine(listing.Description))
			}
			rows.printOr("There are none.")
		})
	})
}

func versionsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "versions NAME [VERSION]", Short: "List the versions of a definition, or print one (0 is the newest)", Args: cobra.RangeArgs(1, 2),
	}
	kind, asJSON := kindFlag(command), jsonFlag(command)
	diff := command.Flags().Bool("diff", false, "print what the version changed")
	return withServer(command, dagNames, func(ctx context.Context, api *client.Client, args []string) error {
		path := client.Path("definitions", *kind, args[0], "versions")
		if len(args) == 1 {
			revisions, err := client.Get[[]protocol.Revision](ctx, api, path, nil)
			if err != nil {
				return err
			}
			return present(*asJSON, revisions, func() { printRevisions(revisions) })
		}
		revision, err := client.Get[protocol.Revision](ctx, api, path+client.Path(args[1]), nil)
		if err != nil {
			return err
		}
		return present(*asJSON, revision, func() {
			if *diff {
				printDiff(revision.Diff)
			} else {
				fmt.Print(revision.Source)
			}
		})
	})
}

func printRevisions(revisions []protocol.Revision) {
	rows := newTable("VERSION", "SAVED", "BY", "FILE")
	for _, revision := range revisions {
		rows.add(fmt.Sprint(revision.Version), clock(revision.CreatedAt), revision.Author, oneLine(revision.File))
	}
	rows.print()
}

func rollbackCommand() *cobra.Command {
	command := &cobra.Command{Use: "rollback NAME VERSION", Short: "Make an earlier version of a definition the newest", Args: cobra.ExactArgs(2)}
	kind := kindFlag(command)
	return withServer(command, dagNames, func(ctx context.Context, api *client.Client, args []string) error {
		applied, err := client.Post[protocol.Applied](ctx, api, client.Path("definitions", *kind, args[0], "versions", args[1], "restore"), nil)
		printEdits(applied.Edits, false)
		if err != nil {
			return err
		}
		return reportFaults(applied.Faults)
	})
}
