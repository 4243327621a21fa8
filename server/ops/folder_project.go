package ops

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/project"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

// FolderProject is a project of the watched folder that has no faults of its own.
type FolderProject struct {
	*project.Project
	In          *dag.Project
	Definitions []project.Definition
	Files       manifest.Manifest
	// SwitchEnvironment lets it take the place of the same project in another environment.
	SwitchEnvironment bool
}

// StoreContent copies into storage what it lacks of the project's files.
func (s *Service) StoreContent(ctx context.Context, p FolderProject) error {
	missing, err := s.Storage.Missing(ctx, p.Files)
	if err != nil || len(missing) == 0 {
		return err
	}
	content := manifest.Join(missing, p.OpenContent)
	defer func() { _ = content.Close() }()
	return s.Storage.Put(ctx, missing, content)
}

// AdoptProject is AdoptFiles for a project whose content is stored: with any fault, none of it takes effect.
func (s *Service) AdoptProject(ctx context.Context, p FolderProject, view FolderView) (dag.Faults, error) {
	id, proposals := p.Files.ID(), make([]proposal, len(p.Definitions))
	for i, definition := range p.Definitions {
		proposals[i] = newProposal(definition.Definition, protocol.File{Source: string(definition.Text)}, id)
	}
	err := s.Store.Update(ctx, func(tx *store.Tx) error {
		tx.LockDefinitions()
		if err := checkWatched(tx.Reader, p); err != nil {
			return err
		}
		if _, err := tx.SaveManifest(p.Files); err != nil {
			return err
		}
		refused, err := s.adopt(tx, proposals, view)
		if err == nil && len(refused) > 0 {
			return refused
		}
		return err
	})
	if faults, refused := errors.AsType[dag.Faults](err); refused {
		return faults, nil
	}
	return nil, err
}

// checkWatched compares a project with what the server has under its name.
func checkWatched(r *store.Reader, p FolderProject) error {
	listings, err := r.ProjectListings(p.In.Name)
	if err == nil && !p.SwitchEnvironment && len(listings) > 0 { // One that is awaited may be from before a switch.
		err = checkEnvironment(p.In, listings[:1], "start the server with the same --env, or with --switch-env to change it")
	}
	if err != nil {
		return err
	}
	listings = slices.DeleteFunc(listings, func(l model.Listing) bool { return l.Deleted })
	for _, l := range listings {
		name, err := filepath.Rel(p.Root, l.File)
		if !l.FromFolder && (err != nil || !filepath.IsLocal(name)) {
			return dag.Faults{p.File.Fault("name", fmt.Sprintf("the project %s was deployed with `rota apply`; delete %s with `rota delete`, and this folder takes its place", p.In.Name, nounsOf(listings)))}
		}
		holdsIt := func(d project.Definition) bool { return referenceTo(d.Definition) == referenceOf(l) }
		if _, shipped := p.Files.Find(name); shipped && !slices.ContainsFunc(p.Definitions, holdsIt) {
			return dag.Faults{{File: l.File, Line: 1, Column: 1, Message: "this file " + noLongerDefines(l) + "; mend it, or remove it"}}
		}
	}
	return nil
}
