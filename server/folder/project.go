package folder

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/project"
	"github.com/rota/rota/server/ops"
)

// watchedProject is what is remembered of a project, so that only changes are read and applied.
type watchedProject struct {
	stamps map[string]stamp // Of every file, by its path from the root.
	hashes map[string]hashed
	// stored is the ID of the last manifest whose content went to storage.
	stored string
	// files are its definitions or, while it has faults, its root: that keeps all that it last defined.
	files map[string]*file
	// pending is set while it has no faults of its own, and is not in force.
	pending *ops.FolderProject
}

type hashed struct {
	stamp stamp
	file  manifest.File
}

// readProjects adds the files of the projects to f.files, and reports whether any has changed.
func (f *Folder) readProjects(roots []string) (changed bool) {
	known := f.projects
	f.projects, f.shipped = make(map[string]*watchedProject, len(roots)), 0
	for _, root := range roots {
		p := known[root]
		if p == nil {
			p = &watchedProject{}
		}
		changed = f.readProject(root, p) || changed
		f.projects[root], f.shipped = p, f.shipped+len(p.stamps)
		maps.Copy(f.files, p.files)
	}
	f.hasProjects.Store(len(roots) > 0)
	return changed
}

func (f *Folder) readProject(root string, p *watchedProject) (changed bool) {
	tree, err := project.Scan(root, f.Own...)
	if err == nil {
		f.folders = append(f.folders, tree.Folders...)
		stamps := make(map[string]stamp, len(tree.Entries))
		for _, entry := range tree.Entries {
			stamps[entry.Path] = stampOf(tree.Path(entry.Path))
			changed = changed || stamps[entry.Path] == stamp{} && !entry.IsLink
		}
		if !changed && maps.Equal(stamps, p.stamps) {
			return false
		}
		p.stamps = stamps
		p.pending, err = f.parseProject(tree, p)
	}
	if err != nil {
		if _, ofText := errors.AsType[dag.Faults](err); !ofText {
			p.stamps = nil // The error may pass.
		}
		p.pending, p.files = nil, map[string]*file{root: {faults: asFaults(root, err)}}
		return true
	}
	p.files = definedBy(p.pending)
	return true
}

func definedBy(p *ops.FolderProject) map[string]*file {
	files := make(map[string]*file, len(p.Definitions))
	for _, definition := range p.Definitions {
		files[definition.File] = &file{defines: dag.Reference{Kind: definition.Kind, Name: definition.Name}}
	}
	return files
}

func asFaults(root string, err error) dag.Faults {
	if faults, ok := errors.AsType[dag.Faults](err); ok {
		return faults
	}
	return dag.Faults{{File: root, Line: 1, Column: 1, Message: err.Error()}}
}

func (f *Folder) parseProject(tree *project.Tree, watched *watchedProject) (_ *ops.FolderProject, err error) {
	p := &ops.FolderProject{SwitchEnvironment: f.SwitchEnvironment}
	if p.Project, err = tree.Load(); err != nil {
		return nil, err
	}
	if p.In, err = p.File.In(f.Environment); err != nil {
		return nil, err
	}
	var faults dag.Faults
	if p.Definitions, faults = p.Parse(p.In); len(faults) > 0 {
		return nil, faults
	}
	known := watched.hashes
	watched.hashes = make(map[string]hashed, len(known))
	p.Files, err = p.Manifest(func(name string) (_ manifest.File, err error) {
		h := known[name]
		if now := watched.stamps[name]; now != h.stamp || now == (stamp{}) {
			h.stamp = now
			if h.file, err = tree.Describe(name); err != nil {
				return h.file, err
			}
		}
		watched.hashes[name] = h
		return h.file, nil
	})
	return p, err
}

// adoptProjects puts in force those that are not yet, and reports whether there were any.
// A project may have been refused for want of another, so it goes round until none gets further.
func (f *Folder) adoptProjects(ctx context.Context) (tried bool, err error) {
	for progress := true; progress; {
		progress = false
		for root, p := range f.projects {
			if p.pending == nil {
				continue
			}
			if tried, err = true, f.adoptProject(ctx, root, p); err != nil {
				return tried, err
			}
			progress = progress || p.pending == nil
		}
	}
	return tried, nil
}

func (f *Folder) adoptProject(ctx context.Context, root string, p *watchedProject) error {
	f.setFiles(p, definedBy(p.pending))
	faults, err := f.tryProject(ctx, p)
	if err != nil {
		if f.starting && errors.Is(err, model.ErrConflict) { // It has another environment than the server's data.
			return err
		}
		p.stored, faults = "", asFaults(root, err)
	}
	if len(faults) > 0 {
		f.setFiles(p, map[string]*file{root: {faults: faults}})
	} else {
		p.pending = nil
	}
	return nil
}

func (f *Folder) tryProject(ctx context.Context, p *watchedProject) (dag.Faults, error) {
	if id := p.pending.Files.ID(); id != p.stored {
		if err := f.service.StoreContent(ctx, *p.pending); err != nil {
			return nil, err
		}
		p.stored = id
	}
	view, err := f.view(ctx)
	if err != nil {
		return nil, err
	}
	return f.service.AdoptProject(ctx, *p.pending, view)
}

func (f *Folder) setFiles(p *watchedProject, files map[string]*file) {
	for path := range p.files {
		delete(f.files, path)
	}
	p.files = files
	maps.Copy(f.files, files)
}

// unlessRemoved keeps a fault in a project, whose root then claims all below it, from bringing back what has left it.
func (f *Folder) unlessRemoved(wants ops.Claims) ops.Claims {
	return func(path string, defined dag.Reference) bool {
		for root, p := range f.projects {
			if p.files[root] != nil && strings.HasPrefix(path, root+string(filepath.Separator)) {
				_, err := os.Lstat(path)
				return err == nil
			}
		}
		return wants(path, defined)
	}
}
