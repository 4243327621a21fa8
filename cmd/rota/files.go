package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/validate"
)

// A localFile is a definition on this machine's disk.
type localFile struct {
	*dag.Definition
	source []byte
	from   string // The source of its folder, for an apply.
}

// forServer gives the file an absolute path, which is where its scripts will start.
func (f localFile) forServer() (protocol.File, error) {
	path, err := filepath.Abs(f.File)
	if err != nil {
		return protocol.File{}, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), f.source) // JSON carries only UTF-8.
	return protocol.File{Path: path, Source: string(text), From: f.from}, err
}

// readFiles parses the files named, and those in the folders named.
func readFiles(paths ...string) (files []localFile, faults dag.Faults, err error) {
	found, err := dag.Find(paths...)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, nil, fmt.Errorf("%s: %w", missing.Path, missing.Err)
	} else if err != nil {
		return nil, nil, err
	}
	if len(found.Files) == 0 {
		return nil, nil, fmt.Errorf("there is no .yaml or .yml file in %s", strings.Join(paths, ", "))
	}
	for _, path := range found.Files {
		source, err := dag.ReadFile(path)
		if err != nil {
			faults = append(faults, dag.Fault{File: path, Line: 1, Column: 1, Message: err.Error()})
			continue
		}
		definition, own := validate.Parse(path, source)
		if faults = append(faults, own...); definition != nil {
			files = append(files, localFile{Definition: definition, source: source})
		}
	}
	return files, faults, nil
}

// neighbours finds definitions beside some files. It reads their folders only if asked for one.
type neighbours struct {
	of    []localFile
	known map[dag.Reference]localFile
	// used holds those that have been asked for and found.
	used map[dag.Reference]localFile
}

func (n *neighbours) lookup(kind dag.Kind, name string) *dag.Definition {
	reference := dag.Reference{Kind: kind, Name: name}
	if slices.ContainsFunc(n.of, func(f localFile) bool { return f.Kind == kind && f.Name == name }) {
		return nil // It is being checked itself, and is not yet in force.
	}
	if n.known == nil {
		n.read()
	}
	file, found := n.known[reference]
	if found {
		n.used[reference] = file
	}
	return file.Definition
}

func (n *neighbours) read() {
	n.known, n.used = map[dag.Reference]localFile{}, map[dag.Reference]localFile{}
	folders := map[string]bool{}
	for _, file := range n.of {
		folders[filepath.Dir(file.File)] = true
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		files, _, _ := readFiles(folder) // What cannot be read is reported as missing by the file that names it.
		for _, file := range files {
			reference := dag.Reference{Kind: file.Kind, Name: file.Name}
			if _, taken := n.known[reference]; !taken || filepath.Dir(file.File) == folder {
				n.known[reference] = file
			}
		}
	}
}

// checkLocally checks files as a server would that held the other files in their folders.
func checkLocally(files []localFile) dag.Faults {
	definitions := make([]*dag.Definition, len(files))
	for i, file := range files {
		definitions[i] = file.Definition
	}
	return validate.Together(definitions, (&neighbours{of: files}).lookup, time.Now())
}

// reportFaults prints faults, with paths as short as they can be from here.
func reportFaults(faults dag.Faults) error {
	if len(faults) == 0 {
		return nil
	}
	if here, err := os.Getwd(); err == nil {
		for i := range faults {
			faults[i].File = strings.TrimPrefix(faults[i].File, here+string(filepath.Separator))
		}
	}
	say("%s", faults.Error())
	return errReported
}

// parseParams reads flags of the form name=value.
func parseParams(pairs []string) (map[string]string, error) {
	params := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if _, repeated := params[name]; !ok || repeated {
			return nil, fmt.Errorf("-p takes name=value, once for each name, not %q", pair)
		}
		if strings.ToValidUTF8(value, "") != value {
			return nil, fmt.Errorf("the value of the parameter %s is not UTF-8 text", name)
		}
		params[name] = value
	}
	return params, nil
}
