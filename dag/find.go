package dag

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Found is what Find has found.
type Found struct {
	// Files are sorted. A folder that cannot be read is among them, so that reading it reports the error.
	Files []string
	// Folders are those that were looked in.
	Folders []string
}

// Find returns the files among paths, and the YAML files in and below the folders among them. Within a folder it
// passes over hidden names and editors' temporary files, and follows links, but not to a folder that holds the link.
// What can be reached in several ways is found once, by the way with the fewest links.
func Find(paths ...string) (Found, error) {
	f := finder{seen: map[identity]bool{}}
	var pending []foundPath
	for _, path := range paths {
		real, err := realPath(path)
		if err != nil {
			return Found{}, err
		}
		f.roots = append(f.roots, real)
		pending = append(pending, foundPath{path: filepath.Clean(path), real: real, named: true})
	}
	for len(pending) > 0 {
		for _, s := range pending {
			if err := f.visit(s); err != nil {
				return Found{}, err
			}
		}
		pending, f.links = f.links, nil
	}
	slices.Sort(f.Files)
	return f.Found, nil
}

// Hidden reports whether Find passes over a name within a folder.
func Hidden(name string) bool { return strings.IndexAny(name, ".#~") == 0 }

type finder struct {
	Found
	roots []string // With no links in them.
	seen  map[identity]bool
	links []foundPath // They are followed once all else has been seen.
}

// A foundPath is a path, and the same with its links resolved.
type foundPath struct {
	path, real string
	named      bool // The caller named it.
}

// identity tells files and folders apart. A link of another name is another file, since the name may be its DAG's.
type identity struct{ real, name string }

func realPath(path string) (string, error) {
	if _, err := os.Stat(path); err != nil { // This error has the path as it was given.
		return "", err
	}
	if !filepath.IsAbs(path) { // filepath.Abs would resolve a .. before the links.
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = here + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}

// visit passes over a pipe in a folder, which would block its reader.
func (f *finder) visit(s foundPath) error {
	info, err := os.Stat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist): // It has just been removed.
	case err != nil:
		f.addFile(s)
	case info.IsDir():
		return f.walk(s)
	case s.named || isYAML(s.path) && info.Mode().IsRegular():
		f.addFile(s)
	}
	return nil
}

func (f *finder) addFile(s foundPath) {
	if id := (identity{s.real, filepath.Base(s.path)}); !f.seen[id] {
		f.seen[id], f.Files = true, append(f.Files, s.path)
	}
}

func (f *finder) walk(folder foundPath) error {
	if f.seen[identity{real: folder.real}] {
		return nil
	}
	f.seen[identity{real: folder.real}] = true
	entries, err := os.ReadDir(folder.path)
	switch {
	case err == nil:
		f.Folders = append(f.Folders, folder.path)
	case folder.named:
		return err
	case !errors.Is(err, fs.ErrNotExist):
		f.addFile(folder)
	}
	for _, entry := range entries {
		s := foundPath{path: filepath.Join(folder.path, entry.Name()), real: filepath.Join(folder.real, entry.Name())}
		switch {
		case Hidden(entry.Name()):
		case entry.Type()&fs.ModeSymlink != 0:
			f.noteLink(s)
		case entry.IsDir():
			_ = f.walk(s) // Only a named folder fails.
		case entry.Type().IsRegular() && isYAML(s.path):
			f.addFile(s)
		}
	}
	return nil
}

// noteLink passes over a link to nothing, and one that leads up, which would take in the folder's neighbours.
func (f *finder) noteLink(link foundPath) {
	target, err := realPath(link.path)
	below := func(path string) bool { return strings.HasPrefix(path, strings.TrimSuffix(target, "/")+"/") }
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.ENOTDIR):
	case err != nil:
		f.addFile(link)
	case !below(link.real) && !slices.ContainsFunc(f.roots, below):
		f.links = append(f.links, foundPath{path: link.path, real: target})
	}
}

func isYAML(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}
