package dag

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rota/rota/internal/text/spelling"
)

// KindProject is the kind of a project's own file, which is no definition.
const KindProject Kind = "project"

// ProjectFileNames are the names that a project's file may have.
var ProjectFileNames = []string{"rota.yaml", "rota.yml"}

// Project is a project in one of its environments: all that its definitions know of it.
type Project struct {
	Name        string `json:"name"`
	Environment string `json:"environment,omitempty"`
	Vars        Vars   `json:"vars,omitempty"`
}

// Check refuses what ParseProject would not have given.
func (p *Project) Check() error {
	if err := ValidName(p.Name); err != nil {
		return fmt.Errorf("the project: %w", err)
	}
	if err := ValidName(p.Environment); err != nil && p.Environment != "" {
		return fmt.Errorf("the environment: %w", err)
	}
	size := 0
	for name, value := range p.Vars {
		if err := validVarName(name); err != nil {
			return err
		}
		size += len(name) + len(value)
	}
	if size > maxVarsSize {
		return fmt.Errorf("the vars come to more than %d KiB: ship long values as files", maxVarsSize>>10)
	}
	return nil
}

func (p *Project) String() string {
	if p.Environment == "" {
		return p.Name
	}
	return p.Name + " (" + p.Environment + ")"
}

// ProjectFile is a checked rota.yaml.
type ProjectFile struct {
	Kind         Kind                   `yaml:"kind" help:"What the file defines."`
	Name         string                 `yaml:"name" validate:"name" help:"The name by which a server knows the project."`
	Description  string                 `yaml:"description" help:"What it is for."`
	Definitions  []string               `yaml:"definitions" validate:"min=1,unique,dive,required" help:"The folders, files or patterns that hold its definitions. Default: every YAML file that looks like one."`
	Vars         map[string]Tree        `yaml:"vars" help:"Values that definitions read as vars.NAME."`
	Environments map[string]Environment `yaml:"environments" help:"What --env may name."`

	text *Definition
}

// Environment is one place to which a project is deployed.
type Environment struct {
	Vars map[string]Tree `yaml:"vars" help:"Values that take the place of the project's own."`
}

// ParseProject checks a project's file. The error, if any, is Faults.
func ParseProject(file string, source []byte) (*ProjectFile, error) {
	r := newReport(&Definition{File: file})
	project := &ProjectFile{text: r.def}
	if root := r.readRoot(source); root != nil {
		r.def.root = r.decode(reflect.ValueOf(project).Elem(), placeOf(root), "the file")
		r.checkProject(project, placeOf(r.def.root))
	}
	if len(r.faults) > 0 {
		r.faults.sort()
		return nil, r.faults
	}
	return project, nil
}

func (r *report) checkProject(project *ProjectFile, root place) {
	if project.Kind != KindProject {
		r.fault(root.at("kind"), "a project's file needs the line kind: %s", KindProject)
	}
	if !root.has("name") { // Not the folder's, which differs from one checkout to the next.
		r.fault(root, "a project needs a name")
	}
	for i, written := range project.Definitions {
		project.Definitions[i] = path.Clean(written)
		if !filepath.IsLocal(written) || !doublestar.ValidatePattern(written) || strings.Contains(written, `\`) {
			r.fault(root.at("definitions").item(i), "%s is not a folder, file or pattern within the project, such as dags or jobs/*.yaml", quote(written))
		}
	}
	r.checkVars(root.at("vars"))
	for _, p := range root.at("environments").children() {
		if err := ValidName(p.key.text); err != nil {
			r.faultKey(p, "%v", err)
		}
		r.checkVars(p.at("vars"))
	}
}

func (r *report) checkVars(vars place) {
	for _, p := range vars.children() {
		if err := validVarName(p.key.text); err != nil {
			r.faultKey(p, "%v", err)
		}
		r.checkOnlySecrets(p)
	}
}

// Fault places a message in the file, as Definition.Fault does.
func (f *ProjectFile) Fault(path, message string) Fault { return f.text.Fault(path, message) }

// EnvironmentNames lists the environments, sorted.
func (f *ProjectFile) EnvironmentNames() []string { return slices.Sorted(maps.Keys(f.Environments)) }

// In gives the project in an environment, or with its own vars alone for "". The error, if any, is Faults.
func (f *ProjectFile) In(environment string) (*Project, error) {
	chosen, known := f.Environments[environment]
	if environment != "" && !known {
		hint := spelling.Hint(environment, maps.Keys(f.Environments))
		if hint == "" && len(f.Environments) > 0 {
			hint = "; expected " + oneOf(f.EnvironmentNames())
		}
		return nil, Faults{f.Fault("environments", fmt.Sprintf("the project %s has no environment %s%s", f.Name, quote(environment), hint))}
	}
	project := &Project{Name: f.Name, Environment: environment, Vars: Vars{}}
	for _, vars := range []map[string]Tree{f.Vars, chosen.Vars} {
		for name, value := range vars {
			project.Vars[name], _ = value.Literal()
		}
	}
	if err := project.Check(); err != nil {
		return nil, Faults{f.Fault("vars", err.Error())}
	}
	return project, nil
}

// NeedsEnvironment reports whether some var has a value only in an environment.
func (f *ProjectFile) NeedsEnvironment() bool {
	return slices.ContainsFunc(f.EnvironmentNames(), func(name string) bool { return len(f.undeclared(name)) > 0 })
}

func (f *ProjectFile) undeclared(environment string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Environments[environment].Vars)), func(name string) bool {
		_, declared := f.Vars[name]
		return declared
	})
}

// CheckOverrides finds the vars of an environment that neither replace one nor are read.
// A misspelt one would leave production with the value for development.
func (f *ProjectFile) CheckOverrides(environment string, definitions []*Definition) (faults Faults) {
	for _, name := range f.undeclared(environment) {
		if !slices.ContainsFunc(definitions, func(d *Definition) bool { return d.varsRead[name] }) {
			message := fmt.Sprintf("unknown var %s: it is not among the project's vars, and no definition reads it%s", quote(name), spelling.Hint(name, maps.Keys(f.Vars)))
			faults = append(faults, f.text.faultAt(placeOf(f.text.root).at("environments", environment, "vars", name).keyPosition(), message))
		}
	}
	return faults
}

// Vars are the values of a project's vars, as JSON. Their text holds no expression but secrets.
type Vars map[string]json.RawMessage
