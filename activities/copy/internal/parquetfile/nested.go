package parquetfile

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rota/rota/activities/internal/table"
)

// maxDepth keeps every level within a byte.
const maxDepth = 200

type shape uint8

const (
	primitive shape = iota
	// A record is an object with a key for each child.
	record
	// A wrapper is written as its only child. Lists are made of them.
	wrapper
	// A mapping is an object of the entries in its only child.
	mapping
)

// A node is a field of the schema. It is there if the definition level of a leaf below it reaches its own.
type node struct {
	name                   string
	shape                  shape
	repeated               bool
	depth                  int
	definition, repetition byte
	children               []*node
	leaves                 []*leaf
	// key is the name as JSON, with its colon.
	key  []byte
	path string
}

func (n *node) isFlat() bool { return n.shape == primitive && !n.repeated }

// A schema is the elements that are not yet nodes, each followed by its children.
type schema struct {
	elements []element
	arena    *table.Arena
}

func (s *schema) build(parent *node) (*node, error) {
	e := s.elements[0]
	s.elements = s.elements[1:]
	n := &node{name: e.Name, shape: record}
	if parent != nil {
		n.place(parent, e)
	}
	if n.depth > maxDepth {
		return nil, fmt.Errorf("column %q is nested more than %d deep", n.name, maxDepth)
	}
	if name := unreadableType(e); name != "" {
		return nil, fmt.Errorf("column %q has %s, which cannot be read: write the file with it as text", n.path, name)
	}
	if parent != nil && e.NumChildren.V == 0 && e.Type.Valid {
		l := &leaf{path: n.path, arena: s.arena, pages: pages{element: e.SchemaElement, maxDefinition: n.definition, maxRepetition: n.repetition}}
		if l.column, l.decode = decoderFor(e.SchemaElement); l.decode == nil {
			return nil, fmt.Errorf("column %q is stored as %s, which does not suit its type", n.path, e.Type.V)
		}
		n.shape, n.leaves = primitive, []*leaf{l}
		return n, nil
	}
	for range e.NumChildren.V {
		child, err := s.build(n)
		if err != nil {
			return nil, err
		}
		n.children, n.leaves = append(n.children, child), append(n.leaves, child.leaves...)
	}
	if parent != nil && len(n.leaves) == 0 {
		return nil, fmt.Errorf("column %q is a group with no fields", n.path)
	}
	n.findShape(e)
	return n, nil
}

func (n *node) place(parent *node, e element) {
	n.depth, n.definition, n.repetition, n.path = parent.depth+1, parent.definition, parent.repetition, n.name
	if parent.depth > 0 {
		n.path = parent.path + "." + n.name
	}
	if e.RepetitionType.V != format.Required {
		n.definition++
	}
	if n.repeated = e.RepetitionType.V == format.Repeated; n.repeated {
		n.repetition++
	}
	n.key = append(table.Value{Kind: table.Text, Text: n.name}.AppendJSON(nil), ':')
}

// findShape follows the format's rules for lists and maps, those of older writers included.
func (n *node) findShape(e element) {
	if len(n.children) != 1 || !n.children[0].repeated {
		return
	}
	inner := n.children[0]
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	converted := e.ConvertedType
	switch {
	case isList || converted.Valid && converted.V == deprecated.List:
		n.shape = wrapper
		if len(inner.children) == 1 && !inner.children[0].repeated && inner.name != "array" && inner.name != n.name+"_tuple" {
			inner.shape = wrapper
		}
	case len(inner.children) == 0 || len(inner.children) > 2:
	case isMap || converted.Valid && (converted.V == deprecated.Map || converted.V == deprecated.MapKeyValue):
		n.shape = mapping
	}
}

// appendField writes a field of a parent that is there, and moves its leaves on.
func (n *node) appendField(to []byte) []byte {
	switch {
	case n.repeated:
		return append(n.appendRepeats(append(to, '['), n.appendValue), ']')
	case n.skipIfMissing():
		return append(to, "null"...)
	}
	return n.appendValue(to)
}

func (n *node) skipIfMissing() bool {
	if n.leaves[0].definition() >= n.definition {
		return false
	}
	for _, leaf := range n.leaves {
		leaf.next()
	}
	return true
}

func (n *node) appendRepeats(to []byte, appendOne func([]byte) []byte) []byte {
	if n.skipIfMissing() {
		return to
	}
	for to = appendOne(to); n.leaves[0].repeatsAt(n.repetition); {
		if to = appendOne(append(to, ',')); len(to) > maxPageBytes {
			panic(failure{fmt.Errorf("column %q has a value of more than %d MiB", n.path, maxPageBytes>>20)})
		}
	}
	return to
}

func (n *node) appendValue(to []byte) []byte {
	switch n.shape {
	case primitive:
		return n.leaves[0].next().AppendJSON(to)
	case wrapper:
		return n.children[0].appendField(to)
	case mapping:
		entries := n.children[0]
		return append(entries.appendRepeats(append(to, '{'), entries.appendEntry), '}')
	}
	to = append(to, '{')
	for i, child := range n.children {
		if i > 0 {
			to = append(to, ',')
		}
		to = child.appendField(append(to, child.key...))
	}
	return append(to, '}')
}

func (n *node) appendEntry(to []byte) []byte {
	start := len(to)
	if to = n.children[0].appendField(to); to[start] != '"' { // JSON's keys are strings.
		to = table.Value{Kind: table.Text, Text: string(to[start:])}.AppendJSON(to[:start])
	}
	if len(n.children) == 1 {
		return append(to, ":null"...)
	}
	return n.children[1].appendField(append(to, ':'))
}
