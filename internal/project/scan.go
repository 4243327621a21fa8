package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota/rota/internal/manifest"
)

// maxEntries ends the walk of a folder that is no project's, such as a whole home.
const maxEntries = 5 * manifest.MaxFiles

// Tree lists what a project's folder holds, less what is ignored or never shipped.
type Tree struct {
	// Root is the path by which the project was found.
	Root string
	// Entries are in the order of their paths, and the project's own file is among them.
	Entries []Entry
	// Folders are the absolute paths of those that were looked in.
	Folders []string
	// Nested are the roots of other projects within it, which are no part of it.
	Nested []string

	real    string // Root, with no link in it.
	file    string // The name of the project's file.
	exclude []string
}

// Entry is a regular file or a link.
type Entry struct {
	Path   string // From the root, with slashes.
	Size   int64
	IsLink bool

	// target is the path of what a link leads to in the end, or "" if that is nothing within the project.
	target string
}

// Scan lists a project's files, and reads none but the ignore files. It passes over the folders to exclude.
func Scan(root string, exclude ...string) (*Tree, error) {
	t := &Tree{Root: root, file: fileIn(root)}
	var err error
	if t.real, err = realPath(filepath.Join(root, "..data")); err != nil { // A Kubernetes volume has its files there.
		t.real, err = realPath(root)
	}
	if err != nil {
		return nil, err
	}
	for _, folder := range exclude {
		if real, err := realPath(folder); err == nil && folder != "" {
			t.exclude = append(t.exclude, real)
		}
	}
	if t.isData(t.real) {
		return nil, fmt.Errorf("%s is both a project and a server's data folder: give the server another with --data", root)
	}
	above, err := rulesAbove(t.real)
	if err == nil {
		err = t.walk(".", above)
	}
	slices.SortFunc(t.Entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return t, err
}

// Path gives where a file of the project is to be read.
func (t *Tree) Path(name string) string { return filepath.Join(t.real, name) }

// Shown gives the path by which people know a file of the project.
func (t *Tree) Shown(name string) string { return filepath.Join(t.Root, name) }

func (t *Tree) isData(dir string) bool { return slices.Contains(t.exclude, dir) || isDataFolder(dir) }

func (t *Tree) walk(folder string, rules rules) error {
	entries, err := os.ReadDir(t.Path(folder))
	if err == nil {
		rules, err = rules.enter(t.Path(folder), folder)
	}
	t.Folders = append(t.Folders, t.Shown(folder))
	for i := 0; i < len(entries) && err == nil; i++ {
		name := path.Join(folder, entries[i].Name())
		if name == t.file || !neverShipped(entries[i].Name()) && !rules.ignores(name, entries[i].IsDir()) {
			err = t.visit(name, entries[i], rules)
		}
		if errors.Is(err, fs.ErrNotExist) { // It has just been removed.
			err = nil
		}
	}
	return err
}

// visit passes over pipes and sockets.
func (t *Tree) visit(name string, entry fs.DirEntry, rules rules) error {
	switch {
	case len(t.Entries) > maxEntries:
		return fmt.Errorf("the project in %s has more than %d files, among them %s: name what it does not need in .rotaignore", t.Root, maxEntries, name)
	case entry.IsDir() && t.isData(t.Path(name)):
	case entry.IsDir() && fileIn(t.Path(name)) != "":
		t.Nested = append(t.Nested, t.Shown(name))
	case entry.IsDir():
		return t.walk(name, rules)
	case entry.Type()&fs.ModeSymlink != 0:
		link := Entry{Path: name, IsLink: true}
		if target, err := filepath.EvalSymlinks(t.Path(name)); err == nil && within(t.real, target) {
			link.target, _ = filepath.Rel(t.real, target) // Both are absolute.
		}
		t.Entries = append(t.Entries, link)
	case entry.Type().IsRegular():
		info, err := entry.Info()
		if err != nil {
			return err
		}
		t.Entries = append(t.Entries, Entry{Path: name, Size: info.Size()})
	}
	return nil
}
