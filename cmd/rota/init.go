package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota/rota/cmd/rota/internal/starter"
	"github.com/rota/rota/dag"
)

func initCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "init [DIR]", Short: "Write a small project that runs at once", Args: cobra.MaximumNArgs(1),
		Long: "Writes rota.yaml, two DAGs with a script and a file of SQL, and the schema that gives editors completion. It overwrites nothing.",
	}
	name := command.Flags().String("name", "", "the project's name (default: the folder's)")
	command.RunE = func(_ *cobra.Command, args []string) error {
		dir := append(args, ".")[0]
		absolute, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		*name = cmp.Or(*name, strings.Join(strings.Fields(filepath.Base(absolute)), "-"))
		if err := dag.ValidName(*name); err != nil {
			return fmt.Errorf("%w; give the project another with --name", err)
		}
		if err := writeStarter(dir, *name); err != nil {
			return err
		}
		fmt.Printf("The project %s is ready. In %s, try:\n  rota run dags/orders.yaml\n  rota run dags/totals.yaml\n", *name, absolute)
		return nil
	}
	return command
}

// writeStarter keeps the ignore files and the schema that are there, and writes nothing if any other file is.
func writeStarter(dir, name string) error {
	files, err := starter.Files(name)
	if err != nil {
		return err
	}
	exists := func(file starter.File) bool {
		_, err := os.Lstat(filepath.Join(dir, file.Path))
		return err == nil
	}
	files = slices.DeleteFunc(files, func(f starter.File) bool { return (dag.Hidden(f.Path) || filepath.Ext(f.Path) == ".json") && exists(f) })
	for _, file := range slices.Concat([]starter.File{{Path: dag.ProjectFileNames[0]}, {Path: dag.ProjectFileNames[1]}}, files) {
		if exists(file) {
			return fmt.Errorf("%s is there already, so nothing was written", filepath.Join(dir, file.Path))
		}
	}
	for _, file := range files {
		path := filepath.Join(dir, file.Path)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, file.Content, file.Mode)); err != nil {
			return err
		}
		fmt.Println("wrote", path)
	}
	return nil
}
