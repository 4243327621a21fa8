// Package manifest describes a tree of files by their content: a project's, or what a step produced.
package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of one manifest.
const (
	MaxFiles = 20_000
	MaxBytes = 100 << 30
	// MaxPath is in bytes, and maxName is what file systems allow of it between two slashes.
	MaxPath = 1024
	maxName = 255
)

// File is a regular file, a link if it has Link, or an empty folder if it has Dir. Other folders are implied.
type File struct {
	Path string      `json:"path" doc:"Relative to the root, with slashes."`
	Hash string      `json:"hash,omitempty" doc:"The SHA-256 of a regular file's content, in hexadecimal."`
	Size int64       `json:"size,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty" doc:"A regular file's permission bits."`
	Link string      `json:"link,omitempty" doc:"A link's target, relative to the link's folder."`
	Dir  bool        `json:"dir,omitempty"`
}

// Regular reports whether the file has content.
func (f File) Regular() bool { return f.Link == "" && !f.Dir }

// Manifest lists files in the order of their paths.
type Manifest []File

// Sort puts the files in order.
func (m Manifest) Sort() {
	slices.SortFunc(m, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// Find looks a path up.
func (m Manifest) Find(path string) (File, bool) {
	i, found := slices.BinarySearchFunc(m, path, func(f File, path string) int { return strings.Compare(f.Path, path) })
	if !found {
		return File{}, false
	}
	return m[i], true
}

// Size is that of all the files together.
func (m Manifest) Size() (size int64) {
	for _, f := range m {
		size += f.Size
	}
	return size
}

// ID is the same for manifests that are equal, and is never empty.
func (m Manifest) ID() string {
	text, _ := json.Marshal(append(Manifest{}, m...)) // Texts and numbers always marshal.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// Contents gives the first file that has each content.
func Contents(files []File) []File {
	seen := make(map[string]bool, len(files))
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		known := seen[f.Hash]
		seen[f.Hash] = true
		return known || !f.Regular()
	})
}

// Check refuses a manifest that is past the limits, or that could not be laid out within one folder.
func (m Manifest) Check() error {
	if len(m) > MaxFiles {
		return fmt.Errorf("there are %d files, and the most is %d; put them in an archive", len(m), MaxFiles)
	}
	if err := m.CheckTree(); err != nil {
		return err
	}
	if m.Size() > MaxBytes {
		return fmt.Errorf("the files have %d GiB, and the most is %d GiB", m.Size()>>30, MaxBytes>>30)
	}
	return nil
}

// CheckTree is Check without the limits of count and total size.
func (m Manifest) CheckTree() error {
	for i, f := range m {
		if err := f.check(); err != nil {
			return err
		}
		if i > 0 && m[i-1].Path >= f.Path {
			return fmt.Errorf("%s is listed twice, or out of order", f.Path)
		}
	}
	for _, f := range m {
		for dir := path.Dir(f.Path); dir != "."; dir = path.Dir(dir) {
			if above, found := m.Find(dir); found && !above.Dir {
				return fmt.Errorf("%s is below %s, which is not a folder", f.Path, dir)
			}
		}
	}
	return nil
}

func (f File) check() error {
	switch err := CheckPath(f.Path); {
	case err != nil:
		return err
	case f.Dir && f == File{Path: f.Path, Dir: true}:
		return nil
	case f.Link != "" && f == File{Path: f.Path, Link: f.Link}:
		// A clean target has its ".." at the start, where they pass through real folders only. So no chain of links leads out.
		if path.IsAbs(f.Link) || path.Clean(f.Link) != f.Link || !plain(f.Link) || !fs.ValidPath(path.Join(path.Dir(f.Path), f.Link)) {
			return fmt.Errorf("the link %s leads out of the folder, or is not in its shortest form: %q", f.Path, f.Link)
		}
		return nil
	case !f.Regular() || !isHash(f.Hash) || f.Size < 0 || f.Mode != f.Mode.Perm():
		return fmt.Errorf("%s has no proper hash, size and mode", f.Path)
	case f.Size > MaxBytes:
		return fmt.Errorf("%s has %d GiB, and the most is %d GiB", f.Path, f.Size>>30, MaxBytes>>30)
	}
	return nil
}

// CheckPath refuses a path that is not clean, leaves the root, or cannot be stored and shown.
func CheckPath(name string) error {
	switch {
	case len(name) > MaxPath || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > maxName }):
		return fmt.Errorf("the path %.60q… is too long: the most is %d bytes, and %d for each name in it", name, MaxPath, maxName)
	case !plain(name):
		return fmt.Errorf("the path %q has a control character, or is not UTF-8; rename it", name)
	case name == "." || !fs.ValidPath(name):
		return fmt.Errorf("the path %q is not one within the folder", name)
	}
	return nil
}

func plain(text string) bool {
	return len(text) <= MaxPath && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func isHash(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}
