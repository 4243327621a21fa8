package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/project"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
)

const environmentUsage = "the project's environment, whose vars take the place of its own"

func environmentFlag(command *cobra.Command) *string {
	return command.Flags().String("env", "", environmentUsage)
}

// A localProject is a project on this machine's disk, in one environment.
type localProject struct {
	*project.Project
	in *dag.Project
	// files are the definitions that have no fault, and faults those of the others.
	files  []localFile
	faults dag.Faults
	// extra has the files that are shipped from elsewhere, by their paths in the project, and where they are. "" leaves one out.
	extra map[string]string
	from  string // Its source, for an apply.
}

// findProjects sorts paths into projects and single definitions.
func findProjects(environment string, paths ...string) (project.Found, error) {
	found, err := project.Find(paths...)
	switch missing, isMissing := errors.AsType[*fs.PathError](err); {
	case isMissing:
		return found, fmt.Errorf("%s: %w", missing.Path, missing.Err)
	case err != nil || len(found.Roots) > 0:
		return found, err
	case len(found.Files) == 0:
		return found, fmt.Errorf("there is no .yaml or .yml file in %s", strings.Join(paths, ", "))
	case environment != "":
		return found, fmt.Errorf("only a project has environments, and there is no rota.yaml at, above or below %s", strings.Join(paths, ", "))
	}
	return found, nil
}

// checkEnvironment refuses a misspelt environment before a server starts with it. Other faults are the server's to report.
func checkEnvironment(folder, environment string) error {
	if environment == "" {
		return nil
	} else if folder == "" {
		return errors.New("--env is for the project in a watched folder; `rota apply` takes its own")
	}
	found, err := findProjects(environment, folder)
	for _, root := range found.Roots {
		if p, err := project.Open(root); err == nil {
			if _, err := p.File.In(environment); err != nil {
				return err
			}
		}
	}
	return err
}

// openProject prints the faults that keep any of a project from being read.
func openProject(root, environment string) (*localProject, error) {
	opened, err := project.Open(root)
	var p *localProject
	if err == nil {
		p, err = inEnvironment(opened, environment)
	}
	if faults, ok := errors.AsType[dag.Faults](err); ok {
		return nil, reportFaults(faults)
	}
	return p, err
}

func inEnvironment(opened *project.Project, environment string) (p *localProject, err error) {
	p = &localProject{Project: opened, extra: map[string]string{}}
	if p.in, err = p.File.In(environment); err != nil {
		return nil, err
	}
	var definitions []project.Definition
	definitions, p.faults = p.Parse(p.in)
	for _, definition := range definitions {
		p.files = append(p.files, fileOf(definition))
	}
	return p, nil
}

func fileOf(definition project.Definition) localFile {
	return localFile{Definition: definition.Definition, source: definition.Text, inProject: definition.Path}
}

// strays gives the paths that name a file within the project which is none of its definitions.
func (p *localProject) strays(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		info, err := os.Stat(path)
		root, _ := project.RootOf(path)
		name := p.Name(path)
		return err != nil || info.IsDir() || root != p.Root || slices.Contains(dag.ProjectFileNames, name) ||
			slices.ContainsFunc(p.Sources, func(s project.Source) bool { return s.Path == name })
	})
}

// parseFile reads any file as a definition of the project.
func (p *localProject) parseFile(path string) ([]localFile, dag.Faults, error) {
	text, err := dag.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	definition, faults := p.ParseSource(p.in, project.Source{Path: p.Name(path), Text: text})
	if len(faults) > 0 {
		return nil, faults, nil
	}
	return []localFile{fileOf(definition)}, nil, nil
}

func (p *localProject) printNotes() {
	if len(p.Foreign) > 0 {
		say("Not read as definitions, and shipped as they are: %s", oneLine(firstFew(p.Foreign)))
	}
	for _, note := range p.Notes {
		say("%s", oneLine(note))
	}
}

func firstFew(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// deployment hashes the project's files.
func (p *localProject) deployment() (d protocol.Deployment, err error) {
	d = protocol.Deployment{Project: *p.in, From: p.from}
	if d.Definitions, err = forServer(p.files); err != nil {
		return d, err
	}
	if d.Files, err = p.Manifest(p.Describe); err != nil {
		return d, err
	}
	d.Files = slices.DeleteFunc(d.Files, func(f manifest.File) bool { _, replaced := p.extra[f.Path]; return replaced })
	for name, path := range p.extra {
		if path == "" {
			continue
		}
		file, err := project.Describe(name, path)
		if err != nil {
			return d, err
		}
		d.Files = append(d.Files, file)
	}
	d.Files.Sort()
	return d, nil
}

func (p *localProject) open(file manifest.File) (io.ReadCloser, error) {
	if path := p.extra[file.Path]; path != "" {
		return os.Open(path)
	}
	return p.OpenContent(file)
}

// sendContent repeats a request, whose deployments are those of the projects, with the content that the server lacks.
func sendContent(ctx context.Context, api *client.Client, request protocol.ApplyRequest, projects []*localProject, missing []manifest.File) (applied protocol.Applied, err error) {
	content := manifest.Join(missing, func(file manifest.File) (io.ReadCloser, error) {
		for i, deployment := range request.Projects {
			if own, _ := deployment.Files.Find(file.Path); own == file {
				return projects[i].open(file)
			}
		}
		return nil, fmt.Errorf("the server asks for %s, which no project ships", file.Path)
	})
	defer func() { _ = content.Close() }()
	body, err := manifest.WithHead(protocol.Upload{Request: request, Sent: missing}, content)
	if err != nil {
		return applied, err
	}
	response, err := api.Stream(ctx, http.MethodPost, "/definitions/with-content", body)
	if errors.Is(err, manifest.ErrMismatch) || errors.Is(err, manifest.ErrCutShort) {
		return applied, fmt.Errorf("nothing was applied, since a file changed while it was being sent: %w", errors.Unwrap(err))
	} else if err != nil {
		return applied, err
	}
	defer func() { _ = response.Body.Close() }()
	if err = json.NewDecoder(response.Body).Decode(&applied); err == nil && len(applied.Missing) > 0 {
		err = errors.New("nothing was applied, since another apply changed the project meanwhile; try again")
	}
	applied.Missing = missing
	return applied, err
}
