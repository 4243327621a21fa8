package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/project"
)

const (
	plain   = "kind: project\nname: p\n"
	oneStep = "steps: {a: {run: x}}"
)

// tree writes files. A text that starts with -> makes a link.
func tree(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	return dir
}

func read(t *testing.T, root string, exclude ...string) (definitions, shipped []string) {
	p, err := project.Open(root, exclude...)
	require.NoError(t, err)
	files, err := p.Manifest(p.Describe)
	require.NoError(t, err)
	for _, source := range p.Sources {
		definitions = append(definitions, source.Path)
	}
	for _, f := range files {
		shipped = append(shipped, strings.TrimSuffix(f.Path+"->"+f.Link, "->"))
	}
	return definitions, shipped
}

func TestWhatIsShipped(t *testing.T) {
	dir := tree(t, map[string]string{
		".git/config": "", ".gitignore": "*.pem\n/p/dist\n", "outside": "",
		"p/rota.yaml": plain, "p/a.yaml": oneStep, "p/compose.yml": "services: {}", "p/.github/ci.yml": oneStep,
		"p/.gitignore":  "\ufeff*.log\r\n*.yaml\r\n!a.yaml\r\n.*ignore\r\n",
		"p/.rotaignore": "\xff\xfe!\x00d\x00i\x00s\x00t\x00\n\x00!\x00.\x00e\x00n\x00v\x00\n\x00d\x00o\x00c\x00/\x00",
		"p/key.pem":     "", "p/x.log": "", "p/off.yaml": oneStep, "p/dist/app": "", "p/doc/a": "", "p/run.sh~": "", "p/.run.sh.swp": "",
		"p/lib/.gitignore": "!x.log\n!doc/\ny", "p/lib/x.log": "", "p/lib/y": "", "p/lib/doc/a": "",
		"p/.env": "", "p/lib/.env.prod": "", "p/.envrc": "", "p/lib/.git": "", "p/.rota-run/a": "",
		"p/state/rota.db": "", "p/state/secrets.key": "", "p/named/a": "",
		"p/inner/rota.yaml": plain, "p/inner/b.yaml": oneStep,
		"p/in": "->lib/../dist/app", "p/lib/up": "->../dist", "p/out": "->../outside", "p/env": "->.env", "p/key": "->key.pem", "p/db": "->state", "p/loop": "->loop",
	})
	definitions, shipped := read(t, filepath.Join(dir, "p"), filepath.Join(dir, "p/named"))
	require.Equal(t, []string{"a.yaml"}, definitions)
	require.Equal(t, []string{".github/ci.yml", "compose.yml", "dist/app", "in->dist/app", "lib/up->../dist", "lib/x.log"}, shipped)
}

func TestARepositoryThatIgnoresAProjectHasNoSayInIt(t *testing.T) {
	dir := tree(t, map[string]string{".git/config": "", ".gitignore": "*", "p/rota.yaml": plain, "p/run.sh": ""})
	_, shipped := read(t, filepath.Join(dir, "p"))
	require.Equal(t, []string{"run.sh"}, shipped)
}

func TestAKubernetesVolumeIsReadAsItsFiles(t *testing.T) {
	definitions, shipped := read(t, tree(t, map[string]string{
		"..2027/rota.yaml": plain, "..2027/dags/a.yaml": oneStep, "..2027/run.sh": "", "..data": "->..2027",
		"rota.yaml": "->..data/rota.yaml", "dags": "->..data/dags", "run.sh": "->..data/run.sh",
	}))
	require.Equal(t, [][]string{{"dags/a.yaml"}, {"run.sh"}}, [][]string{definitions, shipped})
}

func TestDefinitionsNamesFoldersFilesAndPatterns(t *testing.T) {
	files := map[string]string{
		"rota.yaml":   plain + "definitions: [./dags/, one.yml, 'jobs/**/*.dag.yaml']",
		"dags/a.yaml": "", "dags/.b.yaml": "", "dags/a.sql": "", "one.yml": "", "two.yml": oneStep, "jobs/x/a.dag.yaml": "", "jobs/x/a.yaml": "",
	}
	definitions, shipped := read(t, tree(t, files))
	require.Equal(t, []string{"dags/a.yaml", "jobs/x/a.dag.yaml", "one.yml"}, definitions)
	require.Equal(t, []string{"dags/.b.yaml", "dags/a.sql", "jobs/x/a.yaml", "two.yml"}, shipped)

	files["rota.yaml"], files["dags/out.yaml"] = plain+"definitions: [dag, dags]", "->"+filepath.Join(tree(t, map[string]string{"a.yaml": oneStep}), "a.yaml")
	_, err := project.Open(tree(t, files))
	require.ErrorContains(t, err, `rota.yaml:3:15: "dag" names no folder`)
	require.ErrorContains(t, err, "out.yaml:1:1: this link leads to nothing within the project")
}

func TestFindTakesProjectsWhole(t *testing.T) {
	dir := tree(t, map[string]string{
		"a.yaml": oneStep, "named/rota.yaml": oneStep, "p/rota.yaml": plain, "p/dags/b.yaml": oneStep, "p/inner/rota.yml": plain, "link": "->p/dags",
	})
	found, err := project.Find(filepath.Join(dir, "a.yaml"), filepath.Join(dir, "named"), filepath.Join(dir, "p/dags/b.yaml"), filepath.Join(dir, "link"))
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Join(dir, "p")}, found.Roots)
	require.Equal(t, []string{filepath.Join(dir, "a.yaml"), filepath.Join(dir, "named/rota.yaml")}, found.Files)
	all, err := project.Find(dir)
	require.NoError(t, err)
	require.Equal(t, []any{found.Roots, found.Files}, []any{all.Roots, all.Files})
}

func TestAProjectPastItsLimitIsToldWhatTakesTheRoom(t *testing.T) {
	err := project.CheckLimits(manifest.Manifest{{Path: "a", Size: 1 << 20}, {Path: "dumps/x", Size: project.MaxBytes}})
	require.ErrorContains(t, err, "1024 of them in dumps")
}

func TestResolveFollowsLinks(t *testing.T) {
	files := manifest.Manifest{{Path: "a/b/c.sql", Hash: "h"}, {Path: "a/l", Link: "b"}, {Path: "loop", Link: "loop"}, {Path: "m", Link: "a/l/c.sql"}}
	for name, want := range map[string]bool{"a/b/c.sql": true, "a/l/c.sql": true, "m": true, "a/l": false, "a/b/c.sql/x": false, "loop": false, "../m": false, "/m": false, "": false} {
		_, found := project.Resolve(files, name)
		require.Equal(t, want, found, name)
	}
}
