// Package project reads a project from a disk: which files are its definitions, and which are shipped with them.
package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
)

// RootOf gives the absolute path of the nearest folder, at or above a path, that has a project's file.
// It keeps the links in the path if it can, so that a link to the current release stays one project.
func RootOf(path string) (root string, found bool) {
	for _, resolve := range []func(string) (string, error){filepath.Abs, realPath} {
		start, err := resolve(path)
		for dir := start; err == nil; dir = filepath.Dir(dir) {
			if fileIn(dir) != "" {
				return dir, true
			}
			if dir == filepath.Dir(dir) {
				break
			}
		}
	}
	return "", false
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// fileIn names the project's file in a folder, or returns "". One that cannot be read counts, so that this is reported.
func fileIn(dir string) string {
	for _, name := range dag.ProjectFileNames {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if source, err := dag.ReadFile(path); err != nil || dag.LooksLikeProject(source) {
			return name
		}
	}
	return ""
}

// Found is dag.Found less what belongs to projects, with the roots of those.
type Found struct {
	dag.Found
	Roots []string
}

// Find is dag.Find that takes a project whole: the one that a path lies in, and those below the other paths.
func Find(paths ...string) (found Found, err error) {
	var outside []string
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return found, err
		}
		if root, inside := RootOf(path); inside {
			found.Roots = append(found.Roots, root)
		} else {
			outside = append(outside, path)
		}
	}
	if found.Found, err = dag.Find(outside...); err != nil {
		return found, err
	}
	var below []string
	for _, file := range found.Files {
		if dir := filepath.Dir(file); slices.Contains(dag.ProjectFileNames, filepath.Base(file)) && fileIn(dir) != "" {
			below = append(below, dir)
		}
	}
	inProject := func(path string) bool {
		return slices.ContainsFunc(below, func(root string) bool { return root != path && within(root, path) })
	}
	found.Files, found.Folders = slices.DeleteFunc(found.Files, inProject), slices.DeleteFunc(found.Folders, inProject)
	for _, dir := range below {
		if root, err := filepath.Abs(dir); err != nil {
			return found, err
		} else if !inProject(dir) {
			found.Roots = append(found.Roots, root)
		}
	}
	slices.Sort(found.Roots)
	found.Roots = slices.Compact(found.Roots)
	return found, nil
}

// within reports whether a clean path is a folder's, or lies below it.
func within(folder, path string) bool {
	return folder == "." || path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}
