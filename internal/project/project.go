package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/validate"
)

// Project is a tree whose files have been sorted into definitions and the rest.
type Project struct {
	*Tree
	File *dag.ProjectFile
	// Sources are the files that hold definitions.
	Sources []Source
	// Foreign are the YAML files that do not look like definitions, in a project that does not say where those are.
	Foreign []string
	// Notes tell people of links that are left out.
	Notes []string

	shipped []Entry
	listing manifest.Manifest
}

// Source is the text of a definition.
type Source struct {
	Path string // From the root, with slashes.
	Text []byte
}

// Open is Scan and Load.
func Open(root string, exclude ...string) (*Project, error) {
	tree, err := Scan(root, exclude...)
	if err != nil {
		return nil, err
	}
	return tree.Load()
}

// Load reads the project's file, and the text of its definitions. An error may be dag.Faults.
func (t *Tree) Load() (*Project, error) {
	text, err := dag.ReadFile(t.Path(t.file))
	if err != nil {
		return nil, err
	}
	p := &Project{Tree: t}
	if p.File, err = dag.ParseProject(t.Shown(t.file), text); err != nil {
		return nil, err
	}
	faults := p.checkDefinitions()
	for _, entry := range t.Entries {
		if err := p.sort(entry); err != nil {
			faults = append(faults, dag.Fault{File: t.Shown(entry.Path), Line: 1, Column: 1, Message: err.Error()})
		}
	}
	if len(faults) > 0 {
		return nil, faults
	}
	p.dropLooseLinks()
	p.listing = p.list()
	return p, nil
}

// checkDefinitions finds a misspelt folder, which would otherwise remove all that the right one defines.
func (p *Project) checkDefinitions() (faults dag.Faults) {
	for i, pattern := range p.File.Definitions {
		matches := func(e Entry) bool { return isYAML(e.Path) && covers(pattern, e.Path) }
		if !slices.ContainsFunc(p.Entries, matches) && !slices.Contains(p.Folders, p.Shown(pattern)) {
			faults = append(faults, p.File.Fault(fmt.Sprint("definitions.", i), fmt.Sprintf("%q names no folder and no YAML file of the project: is it misspelt, ignored, or a link?", pattern)))
		}
	}
	return faults
}

// covers reports whether a pattern names a file, or a folder above it with no hidden name between them.
func covers(pattern, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if name == pattern {
			return true
		} else if dag.Hidden(path.Base(name)) {
			return false
		} else if doublestar.MatchUnvalidated(pattern, name) && !slices.ContainsFunc(strings.Split(name, "/"), dag.Hidden) {
			return true
		}
	}
	return pattern == "."
}

func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(name)))
}

func (p *Project) amongDefinitions(name string) bool {
	if len(p.File.Definitions) == 0 {
		return covers(".", name)
	}
	return slices.ContainsFunc(p.File.Definitions, func(pattern string) bool { return covers(pattern, name) })
}

func (p *Project) sort(entry Entry) error {
	if entry.Path == p.file {
		return nil
	}
	if !isYAML(entry.Path) || !p.amongDefinitions(entry.Path) {
		p.shipped = append(p.shipped, entry)
		return nil
	}
	var text []byte
	info, err := os.Stat(p.Path(entry.Path))
	if err == nil && info.Mode().IsRegular() {
		text, err = dag.ReadFile(p.Path(entry.Path))
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case len(p.File.Definitions) == 0 && !dag.LooksLikeDefinition(text):
		p.Foreign, p.shipped = append(p.Foreign, entry.Path), append(p.shipped, entry)
	case entry.IsLink && (entry.target == "" || slices.ContainsFunc(strings.Split(entry.target, "/"), neverShipped)):
		return errors.New("this link leads to nothing within the project, so it cannot be one of its definitions: copy the file, or name the link in .rotaignore")
	default:
		p.Sources = append(p.Sources, Source{entry.Path, text})
	}
	return nil
}

// dropLooseLinks keeps only the links to what is shipped.
func (p *Project) dropLooseLinks() {
	present := map[string]bool{".": true}
	for _, entry := range p.shipped {
		for name := entry.Path; !entry.IsLink && !present[name]; name = path.Dir(name) {
			present[name] = true
		}
	}
	p.shipped = slices.DeleteFunc(p.shipped, func(entry Entry) bool {
		loose := entry.IsLink && !present[entry.target]
		if loose {
			p.Notes = append(p.Notes, fmt.Sprintf("The link %s is left out: it leads to nothing that the project ships.", entry.Path))
		}
		return loose
	})
}

// Definition is a parsed source. Its File is the path by which people know it.
type Definition struct {
	*dag.Definition
	Source
}

// Parse gives those definitions that have no fault in an environment, and the faults of the others.
func (p *Project) Parse(in *dag.Project) (definitions []Definition, faults dag.Faults) {
	var parsed []*dag.Definition
	for _, source := range p.Sources {
		definition, own := p.ParseSource(in, source)
		if faults = append(faults, own...); definition.Definition != nil {
			definitions, parsed = append(definitions, definition), append(parsed, definition.Definition)
		}
	}
	if len(faults) == 0 {
		faults = p.File.CheckOverrides(in.Environment, parsed)
	}
	return definitions, faults
}

// ParseSource parses one file as a definition of the project.
func (p *Project) ParseSource(in *dag.Project, source Source) (Definition, dag.Faults) {
	definition, faults := validate.ParseIn(in, p.readShipped, p.Shown(source.Path), source.Text)
	return Definition{definition, source}, faults
}

// Name gives the path from the root of a file within the project.
func (p *Project) Name(file string) string {
	dir, err := realPath(filepath.Dir(file))
	for _, root := range []string{p.real, p.Root} {
		if name, err2 := filepath.Rel(root, dir); cmp.Or(err, err2) == nil && filepath.IsLocal(name) {
			return path.Join(name, filepath.Base(file))
		}
	}
	return filepath.Base(file)
}
