package project

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/text/sqlfile"
	"github.com/rota/rota/internal/validate"
)

// MaxBytes bounds what a project ships, since every attempt gets all of it.
const MaxBytes = 1 << 30

// CheckLimits refuses a project past the limits, and says what takes the room.
func CheckLimits(files manifest.Manifest) error {
	const advice = "name what steps do not need in .rotaignore"
	bytes, counts := map[string]int64{}, map[string]int64{}
	for _, f := range files {
		top, _, _ := strings.Cut(f.Path, "/")
		bytes[top] += f.Size
		counts[top]++
	}
	most := func(of map[string]int64) (top string) {
		for name := range of {
			if cmp.Or(cmp.Compare(of[name], of[top]), strings.Compare(name, top)) > 0 {
				top = name
			}
		}
		return top
	}
	if top := most(counts); len(files) > manifest.MaxFiles {
		return fmt.Errorf("a project ships at most %d files, and this has %d, %d of them in %s: %s", manifest.MaxFiles, len(files), counts[top], top, advice)
	}
	if top := most(bytes); files.Size() > MaxBytes {
		return fmt.Errorf("a project ships at most %d MiB, and this has %d MiB, %d of them in %s: %s", MaxBytes>>20, files.Size()>>20, bytes[top]>>20, top, advice)
	}
	for _, f := range files {
		if err := manifest.CheckPath(f.Path); err != nil {
			return err
		}
	}
	return nil
}

// list gives the manifest with no hashes and modes, for which no file needs reading.
func (p *Project) list() manifest.Manifest {
	files := make(manifest.Manifest, len(p.shipped))
	for i, entry := range p.shipped {
		if files[i] = (manifest.File{Path: entry.Path, Size: entry.Size}); entry.IsLink {
			files[i].Link, _ = filepath.Rel(path.Dir(entry.Path), entry.target) // Both start at the root.
		}
	}
	return files
}

// CheckLimits reads no file.
func (p *Project) CheckLimits() error { return CheckLimits(p.listing) }

// Manifest describes the files that are shipped. describe is p.Describe, or a cache before it.
func (p *Project) Manifest(describe func(name string) (manifest.File, error)) (files manifest.Manifest, err error) {
	files = slices.Clone(p.listing)
	if err := CheckLimits(files); err != nil {
		return nil, err
	}
	for i, f := range files {
		if f.Regular() {
			if files[i], err = describe(f.Path); err != nil {
				return nil, err
			}
		}
	}
	return files, files.Check()
}

// Describe hashes one of the project's files.
func (t *Tree) Describe(name string) (manifest.File, error) { return Describe(name, t.Path(name)) }

// Describe hashes the file, or describes the empty folder, at a path, which is to have a name in a manifest.
func Describe(name, path string) (manifest.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return manifest.File{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return manifest.File{}, err
	}
	if info.IsDir() {
		return manifest.File{Path: name, Dir: true}, nil
	}
	return manifest.Describe(name, info.Mode(), file)
}

// OpenContent opens a file of the manifest.
func (t *Tree) OpenContent(f manifest.File) (io.ReadCloser, error) { return os.Open(t.Path(f.Path)) }

// readShipped is a validate.ReadSQL.
func (p *Project) readShipped(_ *dag.Step, name string) (string, error) {
	file, found := Resolve(p.listing, name)
	if !found {
		return "", validate.ErrNotShipped
	}
	return sqlfile.Open(p.Path(file.Path))
}

// Resolve finds a regular file, through any links on its way.
func Resolve(files manifest.Manifest, name string) (manifest.File, bool) {
	const mostLinks = 40
	for links, dir := 0, name; dir != "." && dir != "/" && links < mostLinks; {
		switch f, found := files.Find(dir); {
		case found && f.Link != "":
			name = path.Join(path.Dir(dir), f.Link, name[len(dir):])
			links, dir = links+1, name
		case found:
			return f, dir == name && f.Regular()
		default:
			dir = path.Dir(dir)
		}
	}
	return manifest.File{}, false
}
