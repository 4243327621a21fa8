package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/project/ignore"
	"github.com/rota/rota/internal/store/datadir"
)

// RunFolder is where `rota run` keeps what the last run of each DAG gave, below the project's root.
const RunFolder = ".rota-run"

// leftovers are what editors and desktops drop into folders. An ignore file can take them back.
var leftovers = ignore.Rules{}.With(".", ".*.sw[a-p]\n*~\n.#*\n\\#*#\n.DS_Store\n")

// neverShipped reports whether a name stays here whatever the ignore files say.
func neverShipped(name string) bool {
	name = strings.ToLower(name)
	return name == ".git" || name == RunFolder || strings.HasPrefix(name, ".env")
}

// isDataFolder knows a server's data by its files, since whoever applies may not know where the server keeps it.
func isDataFolder(dir string) bool {
	data := datadir.Dir(dir)
	return (data.Has(datadir.AdminToken) || data.Has(datadir.Key)) && slices.ContainsFunc([]string{datadir.Database, datadir.Cluster, datadir.URL}, data.Has)
}

// rules are those in force in one folder. Any .rotaignore wins over any .gitignore.
type rules struct {
	git, rota ignore.Rules
	// base is the way from the top of the repository to the project's root, where the paths that are asked about start.
	base string
}

func (r rules) ignores(name string, isDir bool) bool {
	name = path.Join(r.base, name)
	ignored, matched := r.rota.Match(name, isDir)
	if !matched {
		ignored, _ = r.git.Match(name, isDir)
	}
	return ignored
}

// enter adds the ignore files of a folder, which is at dir on the disk.
func (r rules) enter(dir, name string) (rules, error) {
	git, gitErr := readText(filepath.Join(dir, ".gitignore"))
	rota, rotaErr := readText(filepath.Join(dir, ".rotaignore"))
	name = path.Join(r.base, name)
	return rules{r.git.With(name, git), r.rota.With(name, rota), r.base}, errors.Join(gitErr, rotaErr)
}

// readText also reads the UTF-16 that PowerShell writes.
func readText(path string) (string, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "", nil
	}
	source, err := dag.ReadFile(path)
	if err == nil {
		source, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), source)
	}
	return string(source), err
}

// rulesAbove reads the ignore files between the top of a repository and the project in it.
// A project that they ignore whole is no part of that repository, and so is not bound by them.
func rulesAbove(root string) (above rules, err error) {
	none := rules{git: leftovers, base: "."}
	top := root
	for ; !datadir.Dir(top).Has(".git"); top = filepath.Dir(top) {
		if top == filepath.Dir(top) {
			return none, nil
		}
	}
	above, way := none, "."
	for name := range strings.FieldsFuncSeq(root[len(top):], func(r rune) bool { return r == filepath.Separator }) {
		if above, err = above.enter(filepath.Join(top, way), way); err != nil {
			return none, err
		}
		if way = path.Join(way, name); above.ignores(way, true) {
			return none, nil
		}
	}
	above.base = way
	return above, nil
}
