package dag

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rota/rota/dag/internal/expression"
)

var varName = regexp.MustCompile(`^[\pL_][\pL\pM\p{Nd}_]*(-[\pL_][\pL\pM\p{Nd}_]*)*$`)

func validVarName(name string) error {
	if !varName.MatchString(name) {
		return fmt.Errorf("%s cannot name a var: use letters, digits and _, and start with a letter", quote(name))
	}
	return ValidName(name)
}

// VarsRead gives those of its project's vars that the definition reads.
func (d *Definition) VarsRead() Vars {
	read := Vars{}
	for name := range d.varsRead {
		read[name] = d.Project.Vars[name]
	}
	return read
}

// varProblem says why a path below vars cannot be read, or returns "".
func (r *report) varProblem(path expression.Path, bare bool) string {
	project, name := r.def.Project, path.Key(0)
	switch {
	case project == nil:
		return "only a project has vars, and there is no rota.yaml in this file's folder or above it"
	case len(path.Keys) == 0:
		return "vars must be followed by a name that is written out, as in vars.NAME"
	case project.Vars[name] == nil:
		return fmt.Sprintf("the project %s has no var %s%s", project, quote(name), r.hint(name, maps.Keys(project.Vars)))
	case !bare && strings.Contains(string(project.Vars[name]), opening):
		return fmt.Sprintf("the var %s holds a secret, which takes no operator or function: write ${{ vars.%[1]s }} alone", name)
	}
	if r.def.varsRead == nil {
		r.def.varsRead = map[string]bool{}
	}
	r.def.varsRead[name] = true
	return ""
}

// A varFiller replaces each expression that reads only vars by its value, before the file is decoded.
// So a var can stand under any key. An expression that also reads the run is left for the run.
type varFiller struct {
	*report
	root   place
	weight int
}

func (r *report) fillVars(root *node) *node {
	return (&varFiller{report: r, root: placeOf(root)}).fill(root, nil)
}

// leaves reports whether the value at a path is code, a condition, or what the definition is known by.
func (f *varFiller) leaves(path []string) bool {
	if len(path) < 3 || path[0] != "steps" {
		return len(path) == 1 && path[0] == "name"
	}
	switch strings.Join(path[2:], ".") {
	case "run", "if":
		return true
	case "with.query", "with.script", "with.from.query":
		uses := f.root.at("steps", path[1], "uses").value.text
		return uses == "sql" || uses == "copy"
	}
	return false
}

func (f *varFiller) fill(n *node, path []string) *node {
	if f.leaves(path) {
		return n
	}
	if n.shape == scalar {
		return f.fillText(n)
	}
	filled := *n
	filled.items, filled.fields = slices.Clone(n.items), slices.Clone(n.fields)
	for i, item := range n.items {
		filled.items[i] = f.fill(item, append(path, strconv.Itoa(i)))
	}
	for i, field := range n.fields {
		filled.fields[i].value = f.fill(field.value, append(path, field.key.text))
	}
	return &filled
}

// fillText leaves bad expressions to the checks that follow.
func (f *varFiller) fillText(n *node) *node {
	template := Template(n.text)
	if template.IsLiteral() || !strings.Contains(n.text, "vars") {
		return n
	}
	if lone, ok := template.lone(); ok {
		if value, ok := f.value(n, lone); ok {
			return nodeOf(value, n.position)
		}
		return n
	}
	pieces, err := template.split()
	if err != nil {
		return n
	}
	var text strings.Builder
	for _, piece := range pieces {
		if value, ok := f.value(n, piece); ok {
			piece.text, _ = expression.Text(value) // Its size has been checked.
		}
		text.WriteString(piece.text)
	}
	return &node{position: n.position, text: text.String()}
}

// value evaluates an expression if it reads vars and nothing else.
func (f *varFiller) value(n *node, code piece) (value any, ok bool) {
	if !code.isCode || f.weight > maxWeight {
		return nil, false
	}
	program, err := code.compile()
	if err != nil || len(program.Reads) == 0 || slices.ContainsFunc(program.Reads, func(p expression.Path) bool { return p.Root != "vars" }) {
		return nil, false
	}
	refuse := func(problem string) (any, bool) {
		f.faultIn(placeOf(n), code.text, "%s", problem)
		f.unread[n.position] = true
		return nil, false
	}
	for _, path := range program.Reads {
		if problem := f.varProblem(path, program.Bare); problem != "" {
			return refuse(problem)
		}
	}
	var raw json.RawMessage
	if value, err = program.Run(f.def.Project.Vars.value); err == nil {
		raw, err = expression.JSON(value)
	}
	if err != nil {
		return refuse(code.wrap(err).Error())
	}
	if f.weight += len(raw) + nodeWeight*strings.Count(string(raw), ","); f.weight > maxWeight {
		return refuse(fmt.Sprintf("vars expand the file to more than %d MiB", maxWeight>>20))
	}
	return value, true
}

func (v Vars) value(path expression.Path) (any, error) {
	return decodeOutputs(v, path.Key(0), expression.Decode)
}

// nodeOf gives a value as if it had been written at a place in the file.
func nodeOf(value any, at position) *node {
	switch v := value.(type) {
	case nil:
		return &node{position: at, plain: true}
	case string:
		return &node{position: at, text: v}
	case []any:
		n := &node{position: at, shape: list, items: make([]*node, len(v))}
		for i, item := range v {
			n.items[i] = nodeOf(item, at)
		}
		return n
	case map[string]any:
		n := newMapping(at)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			n.add(field{&node{position: at, text: key}, nodeOf(v[key], at)})
		}
		return n
	}
	return &node{position: at, plain: true, text: fmt.Sprint(value)}
}
