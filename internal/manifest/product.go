package manifest

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Product is one entry of a step's produces, with its expressions filled in.
type Product struct {
	Path    string `json:"path"`
	Pattern bool   `json:"pattern,omitempty"`
	// Shared says that every item or shard of the step names the same path.
	Shared bool `json:"shared,omitempty"`
}

// Check refuses a product that does not lie within the step's folder.
func (p Product) Check() error {
	switch {
	case p.Path == ".":
		return fmt.Errorf("an entry is empty, or is the step's whole folder; for all that the step makes, write %q", "**")
	case path.IsAbs(p.Path) || p.Path == ".." || strings.HasPrefix(p.Path, "../"):
		return fmt.Errorf("%s is outside the step's folder; give a path relative to the project's root", p.Path)
	case p.Pattern && !doublestar.ValidatePattern(p.Path):
		return fmt.Errorf("the pattern %s has a bracket or a brace that is not closed", p.Path)
	}
	return CheckPath(p.Path)
}

// Covers reports whether the product takes in a path, or a folder above it.
func (p Product) Covers(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if p.Pattern && doublestar.MatchUnvalidated(p.Path, name) || !p.Pattern && p.Path == name {
			return true
		}
	}
	return false
}

// Numbered gives the path under which an item or a shard leaves a file that all of them name: out/part.csv.gz is out/part-00003.csv.gz.
func Numbered(name string, part int) string {
	stem, ending := cutEnding(name)
	return fmt.Sprintf("%s-%05d%s", stem, part, ending)
}

// IsNumbered reports whether a path is what Numbered makes of a name, for any item or shard.
func IsNumbered(path, name string) bool {
	stem, ending := cutEnding(name)
	part, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(path, stem+"-"), ending))
	return err == nil && path == Numbered(name, part)
}

func cutEnding(name string) (stem, ending string) {
	if base := path.Base(name); strings.Contains(base[1:], ".") {
		ending = base[1+strings.Index(base[1:], "."):]
	}
	return strings.TrimSuffix(name, ending), ending
}

// Overlay gives the files of both manifests, less those of the lower that the upper has too or that are removed.
func (m Manifest) Overlay(upper Manifest, removed []string) (Manifest, error) {
	removed = slices.Sorted(slices.Values(removed))
	both := append(make(Manifest, 0, len(m)+len(upper)), upper...)
	for _, f := range m {
		_, replaced := upper.Find(f.Path)
		if _, gone := slices.BinarySearch(removed, f.Path); !replaced && !gone {
			both = append(both, f)
		}
	}
	both.Sort()
	return both, both.CheckTree()
}

// Bytes is about what the manifest takes in memory.
func (m Manifest) Bytes() (size int) {
	for _, f := range m {
		size += 150 + len(f.Path) + len(f.Link)
	}
	return size
}
