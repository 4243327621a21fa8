package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rota/rota/internal/manifest"
)

// Produced is what an attempt leaves for the steps after it.
type Produced struct {
	Files manifest.Manifest
	// Removed has the paths that it was given, and that later steps are not to have.
	Removed []string
	// Notes are for the attempt's log.
	Notes []string

	folder  *Folder
	sources map[string]string // Where each file is in the folder.
}

type collector struct {
	ctx    context.Context
	folder *Folder
	root   *os.Root
	// found maps paths in the folder to those that they are kept under.
	found   map[string]string
	dirs    map[string]bool
	visited int
}

// Collect finds and hashes what the products name, less the files that the attempt was given and left as they were.
// A named file must have been made, unless it is among those that the handler answers for. A link counts as what it leads to.
func (f *Folder) Collect(ctx context.Context, products []manifest.Product, part int, answeredFor []string) (*Produced, error) {
	if now, err := stampOf(f.Path); err != nil || now.inode != f.dirs["."].inode || now.mode&syscall.S_IFMT != syscall.S_IFDIR {
		return nil, errors.New("the step has removed or replaced its own folder")
	}
	root, err := os.OpenRoot(f.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	c := collector{ctx: ctx, folder: f, root: root, found: map[string]string{}, dirs: map[string]bool{}}
	produced := &Produced{folder: f, sources: map[string]string{}}
	for _, product := range products {
		var note string
		if product.Pattern {
			note, err = c.pattern(product)
		} else {
			note, err = c.named(product, part, slices.Contains(answeredFor, product.Path))
		}
		if err != nil {
			return nil, err
		}
		if note != "" {
			produced.Notes = append(produced.Notes, note)
		}
	}
	for dir := range c.dirs {
		produced.Files = append(produced.Files, manifest.File{Path: dir, Dir: true})
	}
	for source, name := range c.found {
		file, err := c.describe(source)
		if err != nil {
			return nil, err
		}
		file.Path = name
		produced.Files, produced.sources[name] = append(produced.Files, file), source
	}
	produced.Files.Sort()
	for _, given := range f.plan.Files {
		if _, replaced := produced.Files.Find(given.Path); !replaced && c.isRemoved(given, products, part) {
			produced.Removed = append(produced.Removed, given.Path)
		}
	}
	return produced, produced.Files.Check()
}

// isRemoved reports whether the step has deleted a file that it would have produced. The numbered files of
// an earlier fan-out count as deleted too, or those past this one's last number would be read with its own.
// So does the file that numbered ones were made from, which has none of their changes.
func (c *collector) isRemoved(given manifest.File, products []manifest.Product, part int) bool {
	return slices.ContainsFunc(products, func(product manifest.Product) bool {
		name, kept := c.found[product.Path]
		switch numbered := kept && name != product.Path; {
		case numbered && given.Path == product.Path:
			return true
		case !product.Covers(given.Path):
			return part == 0 && numbered && manifest.IsNumbered(given.Path, product.Path)
		}
		now, err := c.root.Lstat(given.Path)
		return err != nil || now.IsDir() != given.Dir || now.Mode()&fs.ModeSymlink != 0 && !c.folder.unchanged(given.Path)
	})
}

func (c *collector) named(product manifest.Product, part int, answeredFor bool) (note string, err error) {
	name := product.Path
	info, err := c.stat(name)
	switch unchanged := err == nil && !info.IsDir() && c.folder.unchanged(name); {
	case answeredFor && (unchanged || errors.Is(err, fs.ErrNotExist)):
		return "", nil
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the step did not make %s (paths are relative to the project's root)", name)
	case err != nil:
		return "", err
	case unchanged:
		return "", fmt.Errorf("the step did not make %s: it is as the step found it", name)
	}
	if err := c.add(name, nil); err != nil || info.IsDir() || !product.Shared {
		return "", err
	}
	c.found[name] = manifest.Numbered(name, part)
	return fmt.Sprintf("every item or shard produces %s, so later steps find this one's as %s", name, c.found[name]), nil
}

func (c *collector) pattern(product manifest.Product) (note string, err error) {
	// A folder that the step cannot read may hold what was meant, and one that is not there holds nothing.
	matches, err := doublestar.Glob(c.root.FS(), product.Path, doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return "", fmt.Errorf("%s: %w", product.Path, err)
	}
	matched := make(map[string]bool, len(matches))
	for _, match := range matches {
		matched[match] = true
	}
	for _, match := range matches {
		if match != "." && matched[parentOf(match)] { // It comes with its folder.
			continue
		}
		if err := c.add(match, nil); err != nil {
			return "", err
		}
	}
	for source := range c.found {
		if product.Covers(source) {
			return "", nil
		}
	}
	return "the step made no file that matches " + product.Path, nil
}

// stat follows links, as far as they stay within the folder.
func (c *collector) stat(name string) (fs.FileInfo, error) {
	info, err := c.root.Stat(name)
	if err == nil || errors.Is(err, fs.ErrPermission) {
		return info, err
	}
	for at := name; at != "."; at = parentOf(at) {
		if _, notLink := c.root.Readlink(at); notLink != nil {
			continue
		}
		if _, broken := c.root.Stat(at); broken != nil {
			return nil, fmt.Errorf("%s is a link that is absolute, leads out of the step's folder or leads nowhere; copy the file instead", at)
		}
	}
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	return nil, err
}

// add takes in a file, or a folder with all that is in it. It is given the folders that it has come through.
func (c *collector) add(name string, above []fs.FileInfo) error {
	if _, known := c.found[name]; known || c.folder.unchanged(name) && len(above) > 0 {
		return nil
	}
	info, err := c.stat(name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return c.addFolder(name, info, above)
	case c.folder.unchanged(name):
		return nil
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a pipe, a socket or a device, and not a file", name)
	}
	c.found[name] = name
	return c.checkCount()
}

func (c *collector) addFolder(name string, info fs.FileInfo, above []fs.FileInfo) error {
	if slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }) {
		return fmt.Errorf("%s is a link to a folder that it is in", name)
	}
	entries, err := fs.ReadDir(c.root.FS(), name)
	if err != nil {
		return err
	}
	if _, given := c.folder.dirs[name]; !given {
		if c.visited++; len(entries) == 0 {
			c.dirs[name] = true
		}
	}
	for _, entry := range entries {
		if err := c.add(path.Join(name, entry.Name()), append(above, info)); err != nil {
			return err
		}
	}
	return c.checkCount()
}

func (c *collector) checkCount() error {
	if len(c.found)+len(c.dirs) > manifest.MaxFiles || c.visited > 10*manifest.MaxFiles {
		return fmt.Errorf("the step made more than %d files, which is the most; put them in an archive", manifest.MaxFiles)
	}
	return context.Cause(c.ctx)
}

func (c *collector) describe(name string) (manifest.File, error) {
	file, err := c.root.OpenFile(name, readOnly, 0)
	if err != nil {
		return manifest.File{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return manifest.File{}, err
	}
	if info.Size() > manifest.MaxBytes {
		return manifest.File{}, fmt.Errorf("%s has %d GiB, and the most is %d GiB", name, info.Size()>>30, manifest.MaxBytes>>30)
	}
	defer context.AfterFunc(c.ctx, func() { _ = file.Close() })()
	return manifest.Describe(name, info.Mode(), file)
}

// Open reads one of the files.
func (p *Produced) Open(file manifest.File) (io.ReadCloser, error) {
	root, err := os.OpenRoot(p.folder.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return root.OpenFile(p.sources[file.Path], readOnly, 0)
}

// Cache moves the files into the worker's cache, since the next step is likely to come to the same worker.
func (p *Produced) Cache() {
	root, err := os.OpenRoot(p.folder.Path)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	for _, file := range manifest.Contents(p.Files) {
		if info, err := root.Lstat(p.sources[file.Path]); err == nil && info.Mode().IsRegular() {
			p.folder.home.cache.moveIn(file, p.folder.at(p.sources[file.Path]))
		}
	}
}
