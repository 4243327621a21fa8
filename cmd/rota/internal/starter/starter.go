// Package starter is the project that `rota init` writes.
package starter

import (
	"bytes"
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/rota/rota/dag"
)

//go:embed files
var files embed.FS

// File is one file of a new project.
type File struct {
	Path    string
	Content []byte
	Mode    fs.FileMode
}

// Files gives those of a project with a valid name.
func Files(name string) ([]File, error) {
	schema, err := dag.Schema()
	if err != nil {
		return nil, err
	}
	all := []File{{"rota.schema.json", schema, 0o644}}
	err = fs.WalkDir(files, "files", func(embedded string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(embedded)
		// Under their own names, the ignore files would apply to this repository.
		file := File{strings.Replace(strings.TrimPrefix(embedded, "files/"), "dot-", ".", 1), bytes.ReplaceAll(content, []byte("PROJECT_NAME"), []byte(name)), 0o644}
		if path.Ext(embedded) == ".sh" {
			file.Mode = 0o755
		}
		all = append(all, file)
		return err
	})
	return all, err
}
