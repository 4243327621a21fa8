package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/rota/rota/internal/text/spelling"
)

var errMissing = errors.New("has no value")

// link is one .key or [key] of a chain such as steps.list.outputs?.tables[0].
type link struct {
	key      operation
	optional bool
}

// unchain splits a.b.c into a and its member accesses, from left to right.
func unchain(node ast.Node) (ast.Node, []*ast.MemberNode) {
	var members []*ast.MemberNode
	for {
		switch n := node.(type) {
		case *ast.ChainNode:
			node = n.Node
		case *ast.MemberNode:
			members = append(members, n)
			node = n.Node
		default:
			slices.Reverse(members)
			return node, members
		}
	}
}

func isBare(node ast.Node) bool {
	base, members := unchain(node)
	_, named := base.(*ast.IdentifierNode)
	return named && !slices.ContainsFunc(members, func(m *ast.MemberNode) bool {
		_, written := m.Property.(*ast.StringNode)
		return m.Optional || !written
	})
}

func (c *compiler) chain(node ast.Node) operation {
	base, members := unchain(node)
	links := make([]link, len(members))
	var keys []string
	for i, member := range members {
		links[i] = link{key: c.compile(member.Property), optional: member.Optional}
		if written, ok := member.Property.(*ast.StringNode); ok {
			key := written.Value
			if text := c.text(written); text != "" && !strings.ContainsAny(text[:1], "\"'`") {
				key = text // It was masked.
			}
			links[i].key = constant(key)
			if len(keys) == i {
				keys = append(keys, key)
			}
		}
	}

	label, start := "(...)", constant(nil)
	switch n := base.(type) {
	case *ast.IdentifierNode:
		if label = n.Value; label != "null" {
			start = c.read(Path{Root: label, Keys: keys})
		}
	case *ast.PointerNode:
		label, start = "#", c.compile(n)
	default:
		start = c.compile(n)
	}
	return func(e *evaluation) (any, error) {
		value, err := start(e)
		if err != nil {
			return nil, err
		}
		return e.follow(label, value, links)
	}
}

func (c *compiler) read(path Path) operation {
	i := len(c.reads)
	c.reads = append(c.reads, path)
	return func(e *evaluation) (any, error) {
		var err error
		if e.roots[i] == nil {
			e.roots[i], err = e.env(path)
		}
		return e.roots[i], err
	}
}

func (e *evaluation) follow(label string, value any, links []link) (any, error) {
	lenient := false
	for i, link := range links {
		key, err := link.key(e)
		if err != nil {
			return nil, err
		}
		name, err := e.text(key)
		if err != nil {
			return nil, err
		}
		label += "." + shorten(name)
		lenient = lenient || link.optional
		next, found, err := e.member(value, key, name, lenient)
		switch {
		case err != nil:
			return nil, err
		case found:
			value = next
		case lenient || i+1 < len(links) && links[i+1].optional:
			return nil, nil
		default:
			return nil, e.missing(label, name, value)
		}
	}
	return value, nil
}

func (e *evaluation) missing(label, key string, holder any) error {
	object, ok := holder.(map[string]any)
	if !ok {
		return fmt.Errorf("%s %w: it is read from %s", label, errMissing, describe(holder))
	}
	if err := e.spend(len(object) * valueCost * valueCost); err != nil {
		return err
	}
	return fmt.Errorf("%s %w%s", label, errMissing, spelling.Hint(shorten(key), maps.Keys(object)))
}

// member reads one key. A name read from a list gives the list of that name's values, which is how
// the outputs of a step's parts are collected.
func (e *evaluation) member(holder, key any, name string, lenient bool) (value any, found bool, err error) {
	if object, ok := holder.(map[string]any); ok {
		value, found = object[name]
		return value, found, nil
	}
	list, ok := holder.([]any)
	if !ok {
		return nil, false, nil
	}
	if _, ok := key.(json.Number); ok {
		i, err := toInt(key)
		if i < 0 {
			i += len(list)
		}
		if err != nil || i < 0 || i >= len(list) {
			return nil, false, err
		}
		return list[i], true, nil
	}
	if err := e.spend(len(list) * (valueCost + len(name))); err != nil {
		return nil, false, err
	}
	column := make([]any, len(list))
	for i, element := range list {
		object, _ := element.(map[string]any)
		if column[i], found = object[name]; !found && !lenient {
			return nil, false, nil
		}
	}
	return column, true, nil
}

// slice is list[from:to] or text[from:to]. Text is counted in characters.
func slice(e *evaluation, v []any) (any, error) {
	switch whole := v[0].(type) {
	case []any:
		from, to, err := bounds(len(whole), v[1], v[2])
		return whole[from:to], err
	case string:
		if err := e.spend(4 * len(whole)); err != nil {
			return nil, err
		}
		letters := []rune(whole)
		from, to, err := bounds(len(letters), v[1], v[2])
		return string(letters[from:to]), err
	}
	return nil, wanted("text or a list", v[0])
}

func bounds(length int, first, last any) (from, to int, err error) {
	ends := [2]int{0, length}
	for i, given := range []any{first, last} {
		if given == nil {
			continue
		}
		at, err := toInt(given)
		if err != nil {
			return 0, 0, err
		}
		if at < 0 {
			at += length
		}
		ends[i] = min(max(at, 0), length)
	}
	return min(ends[0], ends[1]), ends[1], nil
}
