package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/rota/rota/cmd/rota/internal/source"
	"github.com/rota/rota/internal/protocol"
)

// addSources says where each file comes from, and which sources the request holds whole: the folders among paths.
func addSources(ctx context.Context, request *protocol.ApplyRequest, files []localFile, projects []*localProject, paths []string, name string) (err error) {
	folders := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir()
	})
	if request.Prune && len(folders)+len(projects) == 0 {
		return errors.New("--prune deletes what a folder no longer has, so it needs a folder; `rota delete` deletes one definition")
	}
	name, ok := source.Named(name)
	if !ok {
		return errors.New("--source takes a name, or the URL of a git repository")
	} else if name != "" && len(folders)+len(projects) == 0 {
		say("Only a folder is a source: single files are not recorded under --source.")
	}
	known := map[string]string{} // The source of each folder that has been asked about.
	for _, folder := range folders {
		of := name
		if name == "" {
			if of, err = source.Of(ctx, folder); err != nil {
				return err
			}
		}
		known[filepath.Clean(folder)], request.Sources = of, append(request.Sources, of)
	}
	request.Sources = slices.Compact(request.Sources)
	for _, p := range projects {
		if p.from = name; name == "" {
			if p.from, err = source.Of(ctx, p.Root); err != nil {
				return err
			}
		}
	}
	for i := range files {
		root, within := rootOf(filepath.Dir(files[i].File), folders)
		if _, asked := known[root]; !asked {
			if known[root], err = source.Of(ctx, root); err != nil {
				return err
			}
		}
		if files[i].from = known[root]; known[root] != name {
			files[i].from = source.Below(known[root], within)
		}
	}
	return nil
}

// rootOf gives the nearest of roots that holds a folder, or else the folder itself, and the way from there.
func rootOf(folder string, roots []string) (nearest, way string) {
	nearest = folder
	for _, root := range roots {
		if within, err := filepath.Rel(root, folder); err == nil && filepath.IsLocal(within) && (way == "" || len(within) < len(way)) {
			nearest, way = filepath.Clean(root), within
		}
	}
	return nearest, way
}
