package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/rota/rota/dag"
)

func validateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check files, or all the YAML files in folders",
		Long:  "Reports every fault at once. The DAGs, calendars and pools that a file names are looked for in its folder.",
		Args:  cobra.MinimumNArgs(1),
	}
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, paths []string) error {
		files, faults, err := readFiles(paths...)
		if err != nil {
			return err
		}
		faults = append(faults, checkLocally(files)...)
		printWarnings(files)
		if *asJSON {
			if err := present(true, append(dag.Faults{}, faults...), nil); err != nil || len(faults) == 0 {
				return err
			}
			return errReported
		}
		if len(faults) == 0 {
			fmt.Println(plural(len(files), "file"), "checked, no faults")
		}
		return reportFaults(faults)
	}
	return command
}

func printWarnings(files []localFile) {
	for _, file := range files {
		for _, warning := range file.Warnings() {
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
