package location

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// UnmarshalJSON takes a file as steps output it, or only its name.
func (f *File) UnmarshalJSON(text []byte) error {
	type fields File
	if json.Unmarshal(text, &f.Path) != nil && json.Unmarshal(text, (*fields)(f)) != nil || f.Path == "" {
		return errors.New("must be a file's name, or an entry of another step's files")
	}
	return nil
}

// Selection is the files that a step is to read. It has one of Name and List.
type Selection struct {
	// Name is a file or a pattern.
	Name string
	// List has exact names. An entry with a Version stands for that version only.
	List []File
}

// String is for messages.
func (s Selection) String() string {
	switch len(s.List) {
	case 0:
		return s.Name
	case 1:
		return s.List[0].Path
	}
	return strconv.Itoa(len(s.List)) + " files"
}

// Check is Connection.Check for the keys file and files.
func (s Selection) Check(c Connection) []Fault {
	switch {
	case s.List == nil && s.Name == "": // The step says what it lacks.
		return nil
	case s.List == nil:
		return c.Check("file", s.Name)
	case s.Name != "":
		return []Fault{{"files", "cannot be given with file"}}
	case len(s.List) == 0:
		return []Fault{{"files", "is empty"}}
	}
	seen := map[string]bool{}
	for _, file := range s.List {
		if faults := c.Check("files", file.Path); faults != nil {
			return faults
		} else if seen[file.Path] {
			return []Fault{{"files", "has " + file.Path + " twice"}}
		}
		seen[file.Path] = true
	}
	return nil
}

// Find looks at the files, which are at least one. A pattern passes over folders.
func (c *Client) Find(ctx context.Context, s Selection) (files []File, err error) {
	for _, wanted := range s.List {
		file, err := c.Confirm(ctx, wanted)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if s.List != nil {
		return files, nil
	}
	if !IsPattern(s.Name) {
		file, err := c.Confirm(ctx, File{Path: s.Name})
		return []File{file}, err
	}
	if files, err = c.Match(ctx, s.Name); err != nil {
		return nil, err
	}
	if files = slices.DeleteFunc(files, func(f File) bool { return f.IsFolder }); len(files) == 0 {
		return nil, fmt.Errorf("%w %s", ErrNoMatch, Resolve(c.Dir, s.Name))
	}
	return files, nil
}

// ErrNoMatch is for a pattern that matches no file.
var ErrNoMatch = errors.New("no file matches")

// Confirm looks at a file, and refuses a folder or another version than is wanted.
func (c *Client) Confirm(ctx context.Context, wanted File) (File, error) {
	file, err := c.Stat(ctx, wanted.Path)
	switch {
	case err != nil:
		return file, err
	case file.IsFolder:
		return file, refusal{fmt.Errorf("%s is a folder: for the files in it, write a pattern such as %s/*.csv", file.Path, strings.TrimSuffix(file.Path, "/"))}
	case wanted.Version != "" && !file.Same(wanted):
		return file, refusal{fmt.Errorf("%s has changed since the step that listed it: to load it as it is now, run that step again with `rota retry --from`; if it appends to a table, first delete the rows that it loaded", file.Path)}
	}
	return file, nil
}
