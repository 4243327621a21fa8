package location

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// MaxFiles is the most files and folders that one search takes in.
const MaxFiles = 100_000

// ErrTooMany is for a search past MaxFiles.
var ErrTooMany error = refusal{fmt.Errorf("it takes in over %d files", MaxFiles)}

// Wildcards are the characters that make a name a pattern.
const Wildcards = `*?[{\`

// IsPattern reports whether a name has wildcards.
func IsPattern(name string) bool {
	a, _ := parse(name) // The brackets of a host are none.
	return strings.ContainsAny(a.path, Wildcards)
}

// Match finds the files and folders that a name stands for, in the order of their names: the one of exactly that name,
// or else those that it matches as a pattern. As in a shell, a wildcard does not match the dot that starts a name,
// which keeps out the drafts of uploads. Nor does it match the ~$ of the lock file that Excel keeps beside an open workbook.
func (c *Client) Match(ctx context.Context, name string) ([]File, error) {
	system, a, err := c.open(ctx, name)
	if err != nil {
		return nil, err
	}
	exact, err := system.stat(ctx, a.path)
	switch {
	case err == nil:
		exact.Path = a.String()
		return []File{exact}, nil
	case !IsPattern(name) && isMissing(err):
		return nil, nil
	case !IsPattern(name): // Some servers refuse the very name of a pattern.
		return nil, about(a, err)
	}
	start, pattern := "", a.path
	if rest, absolute := strings.CutPrefix(pattern, "/"); absolute && a.scheme != "s3" {
		start, pattern = "/", rest
	}
	if a.scheme == "" && !filepath.IsAbs(name) { // The folder's own name is no pattern.
		start, pattern = c.Dir, filepath.Clean(name)
		for strings.HasPrefix(pattern, "../") {
			start, pattern = filepath.Join(start, ".."), pattern[len("../"):]
		}
	}
	s := search{system: system, root: a.root}
	err = s.match(ctx, start, strings.Split(strings.TrimSuffix(pattern, "/"), "/"))
	return s.sorted(), about(a, err)
}

// Within finds all that a folder holds, at any depth, hidden or not.
func (c *Client) Within(ctx context.Context, folder string) ([]File, error) {
	system, a, err := c.open(ctx, folder)
	if err != nil {
		return nil, err
	}
	s := search{system: system, root: a.root}
	err = s.descend(ctx, a.path, func(string) bool { return true }, func(file File) error {
		s.found = append(s.found, file)
		return nil
	})
	return s.sorted(), about(a, err)
}

type search struct {
	system fileSystem
	root   root
	found  []File
	seen   int
}

func (s *search) sorted() []File {
	for i, file := range s.found {
		s.found[i].Path = s.root.at(file.Path).String()
	}
	slices.SortFunc(s.found, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(s.found, func(a, b File) bool { return a.Path == b.Path })
}

// match lists only the folders in which a wildcard has to be tried.
func (s *search) match(ctx context.Context, folder string, segments []string) error {
	segment, rest := segments[0], segments[1:]
	wild := strings.IndexAny(segment, Wildcards)
	switch {
	case segment == "**":
		if len(rest) == 0 {
			rest = []string{"*"}
		}
		if err := s.match(ctx, folder, rest); err != nil {
			return err
		}
		return s.descend(ctx, folder, func(name string) bool { return !strings.HasPrefix(name, ".") }, func(file File) error {
			if !file.IsFolder {
				return nil
			}
			return s.match(ctx, file.Path, rest)
		})
	case wild < 0 && len(rest) > 0:
		return s.match(ctx, Join(folder, segment), rest)
	case wild < 0:
		file, err := s.system.stat(ctx, Join(folder, segment))
		if err == nil {
			s.found = append(s.found, file)
		} else if !isMissing(err) {
			return err
		}
		return nil
	}
	files, err := s.list(ctx, folder, segment[:wild], func(name string) bool { return Matches(segment, name) })
	for i := 0; i < len(files) && err == nil; i++ {
		if len(rest) == 0 {
			s.found = append(s.found, files[i])
		} else if files[i].IsFolder {
			err = s.match(ctx, files[i].Path, rest)
		}
	}
	return err
}

// Matches is Match for one name, and the part of a pattern between two slashes.
func Matches(segment, name string) bool {
	matched, _ := doublestar.Match(segment, name) // What is no pattern may still be a name.
	hiddenBy := func(prefix string) bool {
		return strings.HasPrefix(name, prefix) && !strings.HasPrefix(segment, prefix)
	}
	return name == segment || matched && !hiddenBy(".") && !hiddenBy("~$")
}

func (s *search) descend(ctx context.Context, folder string, keep func(name string) bool, visit func(File) error) error {
	files, err := s.list(ctx, folder, "", keep)
	for i := 0; i < len(files) && err == nil; i++ {
		if err = visit(files[i]); err == nil && files[i].IsFolder && !files[i].isLink {
			err = s.descend(ctx, files[i].Path, keep, visit)
		}
	}
	return err
}

func (s *search) list(ctx context.Context, folder, prefix string, keep func(name string) bool) ([]File, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	files, err := s.system.list(ctx, folder, prefix, keep)
	if s.seen += len(files); s.seen > MaxFiles {
		return nil, ErrTooMany
	} else if isMissing(err) {
		return nil, nil
	}
	return files, err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
