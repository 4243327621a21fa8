package worker

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
)

// WrittenInFolder lists the paths within a project's folder that a handler says it will write to.
// It refuses one that would be thrown away with the folder.
func WrittenInFolder(handler Handler, job model.Job) (paths []string, err error) {
	if handler.Writes == nil || filepath.IsAbs(job.Dir) {
		return nil, nil
	}
	writes := handler.Writes(job.Input)
	for _, key := range slices.Sorted(maps.Keys(writes)) {
		if writes[key] == "" || filepath.IsAbs(writes[key]) {
			continue
		}
		path := filepath.Join(job.Dir, writes[key])
		if err := CheckKept(key, path, job.Files.Produces); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// CheckKept refuses a path, relative to the project's root, that a key of a step's with writes to and no product takes in.
func CheckKept(key, path string, products []manifest.Product) error {
	switch {
	case !filepath.IsLocal(path):
		return InputError{key, Outside(path)}
	case !slices.ContainsFunc(products, func(p manifest.Product) bool { return p.Covers(path) }):
		return InputError{key, fmt.Sprintf("%s is written in the step's folder, which is thrown away: list it under produces, or give an absolute path", path)}
	}
	return nil
}

// Outside words the fault of a relative path that leaves the folder.
func Outside(path string) string {
	return path + " leads out of the step's folder: give a path within the project, or an absolute one"
}
