package ops

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/project"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
	"github.com/rota/rota/internal/validate"
)

// parseDeployment adds a project's faults, changed files and missing content to applied.
func (o Ops) parseDeployment(ctx context.Context, d protocol.Deployment, sent []manifest.File, applied *protocol.Applied) (proposals []proposal, err error) {
	if err := o.s.Storage.Check(); err != nil {
		return nil, err
	}
	if err := cmp.Or(d.Project.Check(), o.s.checkShipped(d.Files)); err != nil {
		return nil, model.Refuse(model.ErrInvalid, "%v", err)
	}
	before, err := o.liveManifests(o.s.Store.Read(ctx), d.Project.Name)
	if err != nil {
		return nil, err
	}
	missing, err := o.s.missingContent(ctx, d.Files, append(slices.Concat(before...), sent...))
	if err != nil {
		return nil, err
	}
	edit := protocol.ProjectEdit{Name: d.Project.Name, Environment: d.Project.Environment, Files: len(d.Files), Edits: protocol.CompareFiles(append(before, nil)[0], d.Files)}
	applied.Projects, applied.Missing = append(applied.Projects, edit), append(applied.Missing, missing...)

	id, read := d.Files.ID(), o.s.sqlReader(ctx, d.Files, missing)
	for _, file := range d.Definitions {
		if !fs.ValidPath(file.Path) || file.EditOf != nil {
			return nil, model.Refuse(model.ErrInvalid, "%q is not the path of a file within the project", file.Path)
		}
		definition, faults := validate.ParseIn(&d.Project, read, file.Path, []byte(file.Source))
		if applied.Faults = append(applied.Faults, faults...); definition != nil {
			p := newProposal(definition, file, id)
			p.appliedFrom = d.From
			proposals = append(proposals, p)
		}
	}
	return proposals, nil
}

// checkShipped lets `rota run` past a project's limits, since it adds what earlier steps produced.
func (s *Service) checkShipped(files manifest.Manifest) error {
	if s.Runs.Alone {
		return files.Check()
	}
	return cmp.Or(files.Check(), project.CheckLimits(files))
}

// projectListings lists a project's live definitions for a caller who is to deploy it, and so must see them all.
func (o Ops) projectListings(r *store.Reader, name string) ([]model.Listing, error) {
	listings, err := r.ProjectListings(name)
	listings = slices.DeleteFunc(listings, func(l model.Listing) bool { return l.Deleted })
	for _, l := range listings {
		if !o.sees(dag.Kind(l.Kind), l.Groups) {
			return nil, model.Refuse(model.ErrForbidden, "the project %s has definitions outside the groups of %s", name, o.Caller.Name)
		}
		if l.FromFolder {
			return nil, model.Refuse(model.ErrConflict, "the project %s comes from the watched folder, and changes only there: %s", name, l.File)
		}
	}
	return listings, err
}

// liveManifests lists the files of a project's DAGs, the newest first. They differ once one of them has been rolled back.
func (o Ops) liveManifests(r *store.Reader, name string) (manifests []manifest.Manifest, err error) {
	listings, err := o.projectListings(r, name)
	seen := map[string]bool{"": true}
	for _, l := range listings {
		if !seen[l.Manifest] {
			files, err := r.Manifest(l.Manifest)
			if err != nil {
				return nil, err
			}
			seen[l.Manifest], manifests = true, append(manifests, files)
		}
	}
	return manifests, err
}

// leftProject lists the definitions that a deployment no longer has.
func (o Ops) leftProject(r *store.Reader, request protocol.ApplyRequest, d protocol.Deployment, kept map[dag.Reference]bool) ([]model.Listing, error) {
	listings, err := o.projectListings(r, d.Project.Name)
	if err == nil && !request.SwitchEnvironment {
		err = checkEnvironment(&d.Project, listings, "give the same --env, or --switch-env to change it")
	}
	if err != nil || request.Keep {
		return nil, err
	}
	left := slices.DeleteFunc(slices.Clone(listings), func(l model.Listing) bool { return kept[referenceOf(l)] })
	for _, l := range left {
		if _, shipped := d.Files.Find(l.File); shipped {
			return nil, model.Refuse(model.ErrConflict, "nothing was applied: %s %s; mend it, or remove it to delete the %s", l.File, noLongerDefines(l), catalog.Noun(dag.Kind(l.Kind)))
		}
	}
	// Two teams may well both name a project etl.
	if len(left) > 0 && len(left) == len(listings) && !request.Prune && (left[0].AppliedFrom != d.From || len(d.Definitions) == 0) {
		return nil, model.Refuse(model.ErrConflict, "nothing was applied: this would delete all that the project %s has from %s: %s; give this project another name, or --prune if that is meant",
			d.Project.Name, cmp.Or(left[0].AppliedFrom, "elsewhere"), nounsOf(left))
	}
	return left, nil
}

func noLongerDefines(l model.Listing) string {
	return fmt.Sprintf("held the %s %s, and is no longer read as a definition", catalog.Noun(dag.Kind(l.Kind)), l.Name)
}

// checkEnvironment keeps the vars of one environment away from a server that has another.
func checkEnvironment(p *dag.Project, live []model.Listing, advice string) error {
	words := func(environment string) string {
		if environment == "" {
			return "no environment"
		}
		return "the environment " + environment
	}
	for _, l := range live {
		if l.Environment != p.Environment {
			return model.Refuse(model.ErrConflict, "this server has the project %s with %s, and this is for %s: %s", p.Name, words(l.Environment), words(p.Environment), advice)
		}
	}
	return nil
}

// mayChange is mayApply, and what projects add to it.
func (o Ops) mayChange(r *store.Reader, p proposal, takeOver bool) error {
	isEdit := p.file.EditOf != nil
	// An editor can deploy a project whose channels only an admin may change, as long as those stay as they are.
	if p.project != "" && !isEdit && p.DAG == nil && p.action() == protocol.Unchanged && o.sees(p.Kind, p.stored.Groups) {
		return nil
	}
	if err := o.mayApply(r, p, p.file.Base); err != nil {
		return err
	}
	switch {
	case isEdit && p.project != "":
		live, err := r.ProjectListings(p.project)
		return cmp.Or(err, checkEnvironment(p.Project, live, "choose a version of that environment"))
	case !isEdit && !takeOver && p.live() && p.stored.Project != "" && p.stored.Project != p.project:
		return model.Refuse(model.ErrConflict, "the %s %s belongs to the project %s: give this one another name, or --take-over to replace it", catalog.Noun(p.Kind), p.Name, p.stored.Project)
	}
	return nil
}
