package dag

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/rota/rota/internal/text/spelling"
)

var kindNames = []string{"dag", "calendar", "pool", "group", "channel"}

// These stand in for the keys of a file that is not YAML: one that is broken, or another tool's template.
var (
	definitionLine = regexp.MustCompile(`(?m)^(steps[ \t]*:|kind[ \t]*:[ \t]*["']?(` + strings.Join(kindNames, "|") + `)\b)`)
	projectLine    = regexp.MustCompile(`(?m)^(kind[ \t]*:[ \t]*["']?project\b|(vars|environments|definitions)[ \t]*:)`)
)

// outline returns a file's top level, whatever faults it has, or else its text.
func outline(source []byte) (root *node, text string) {
	r := newReport(&Definition{})
	return r.readRoot(source[:min(len(source), MaxFileSize)]), strings.Join(r.def.lines, "\n")
}

// LooksLikeProject reports whether a rota.yaml is meant as a project's file, and not as a DAG named rota.
func LooksLikeProject(source []byte) bool {
	root, text := outline(source)
	if root == nil {
		return projectLine.MatchString(text)
	}
	p := placeOf(root)
	if p.has("kind") && strings.EqualFold(p.at("kind").value.text, string(KindProject)) {
		return true
	}
	return !p.has("steps") && len(p.written("vars", "environments", "definitions")) > 0
}

// LooksLikeDefinition tells a YAML file that is meant for Rota, faults and all, from another tool's.
func LooksLikeDefinition(source []byte) bool {
	root, text := outline(source)
	if root == nil {
		return definitionLine.MatchString(text)
	}
	p := placeOf(root)
	switch steps := p.at("steps"); {
	case p.has("apiVersion"):
		return false
	case p.has("kind"):
		kind := p.at("kind").value.text
		return kind == string(KindProject) || isNear(kind, kindNames)
	case steps.absent:
		return hasOnlyKeysOfDAG(p)
	case steps.value.shape == list: // As CI services have it, and as a newcomer may write it.
		return slices.ContainsFunc(steps.value.items, func(step *node) bool { return len(writtenKinds(placeOf(step))) > 0 && !placeOf(step).has("wait") })
	default:
		return !slices.ContainsFunc(steps.children(), func(step place) bool { return step.has("image") && len(writtenKinds(step)) == 0 })
	}
}

// hasOnlyKeysOfDAG finds a DAG whose steps are misspelt, or still to be written.
func hasOnlyKeysOfDAG(root place) (telling bool) {
	known := slices.Collect(maps.Keys(keysOf(reflect.TypeFor[Spec]())))
	for _, p := range root.children() {
		if !isNear(p.key.text, known) {
			return false
		}
		telling = telling || isNear(p.key.text, []string{"steps", "schedule"})
	}
	return telling
}

func isNear(word string, known []string) bool { return spelling.Hint(word, slices.Values(known)) != "" }
