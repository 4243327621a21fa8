package dag

import (
	"bytes"
	"path/filepath"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A StepCheck finds faults that only its caller knows of. The step may have others.
type StepCheck func(*Definition, *Step) Faults

// Parse checks one file and fills in its defaults. It reads neither files nor the clock; the file's
// name labels faults and is the default name. The error, if any, is Faults, in the order of the file.
func Parse(file string, source []byte, checks ...StepCheck) (*Definition, error) {
	return ParseIn(nil, file, source, checks...)
}

// ParseIn is Parse for a file of a project, which may be nil.
func ParseIn(project *Project, file string, source []byte, checks ...StepCheck) (*Definition, error) {
	r := newReport(&Definition{File: file, Project: project})
	r.read(source)
	if r.def.DAG != nil {
		r.apply(checks)
	}
	if len(r.faults) > 0 {
		r.faults.sort()
		return nil, r.faults
	}
	return r.def, nil
}

// apply passes over the lines that have a fault already, since a second would be its echo.
func (r *report) apply(checks []StepCheck) {
	faulty := map[int]bool{}
	for _, fault := range r.faults {
		faulty[fault.Line] = true
	}
	for _, step := range r.def.DAG.Steps {
		for _, check := range checks {
			for _, fault := range check(r.def, step) {
				if !faulty[fault.Line] {
					r.add(position{fault.Line, fault.Column}, fault.Message)
				}
			}
		}
	}
}

// readRoot returns the mapping that a file is, or nil.
func (r *report) readRoot(source []byte) *node {
	if len(source) > MaxFileSize {
		r.refuse(position{1, 1}, "the file is larger than %d MiB", MaxFileSize>>20)
		return nil
	}
	source, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), source)
	if err != nil {
		r.refuse(position{1, 1}, "the file cannot be read as text: %v", err)
		return nil
	}
	source = bytes.ReplaceAll(bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	r.def.lines = strings.Split(string(source), "\n")

	root := r.readYAML(source)
	if root == nil {
		return nil
	}
	if root.shape != mapping {
		r.refuse(root.position, "the file must be a mapping with keys such as steps, not %s", root.shape)
		return nil
	}
	return withoutExtensions(root)
}

func (r *report) read(source []byte) {
	root := r.readRoot(source)
	if root == nil {
		return
	}
	if r.def.Project != nil {
		root = r.fillVars(root)
	}
	r.def.root, r.def.Kind = root, KindDAG
	kind := placeOf(root).at("kind")
	if placeOf(root).has("kind") {
		r.def.Kind = Kind(kind.value.text)
	}
	switch r.def.Kind {
	case KindDAG:
		r.readDAG()
	case KindCalendar:
		r.readCalendar()
	case KindPool:
		r.readPool()
	case KindGroup:
		r.readGroup()
	case KindChannel:
		r.readChannel()
	case KindProject:
		r.fault(kind, "a project's file is named rota.yaml, stands at the project's root, and is applied with its folder")
	default:
		r.fault(kind, "%s", r.notOneOf("kind", string(r.def.Kind), kindNames))
	}
}

// withoutExtensions drops the x- keys, which are there to hold anchors.
func withoutExtensions(root *node) *node {
	kept := newMapping(root.position)
	for _, f := range root.fields {
		if !strings.HasPrefix(f.key.text, "x-") {
			kept.add(f)
		}
	}
	return kept
}

// decodeFile fills the struct that target points to, and names the definition.
func (r *report) decodeFile(target any) place {
	r.def.root = r.decode(reflect.ValueOf(target).Elem(), placeOf(r.def.root), "the file")
	root := placeOf(r.def.root)
	if root.has("description") {
		r.def.Description = root.at("description").value.text
	}
	if root.has("name") {
		r.def.Name = root.at("name").value.text
		return root
	}
	base := filepath.Base(r.def.File)
	r.def.Name = strings.TrimSuffix(base, filepath.Ext(base))
	if err := ValidName(r.def.Name); err != nil {
		r.faultKey(root, "the file's name cannot serve as the %s's, so add a name key: %v", r.def.Kind, err)
	}
	return root
}
