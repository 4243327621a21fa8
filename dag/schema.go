package dag

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/rota/rota/scheduler/route"
)

// Schema returns a JSON Schema of every kind of file, for editors. It accepts what Parse does, and
// more: only Parse checks the rules that span several keys.
func Schema() ([]byte, error) {
	b := schemaBuilder{definitions: jsonschema.Definitions{}}
	root := b.file(KindDAG, reflect.TypeFor[Spec](), "steps")
	for _, other := range []*jsonschema.Schema{
		b.file(KindProject, reflect.TypeFor[ProjectFile](), "name"),
		b.file(KindChannel, reflect.TypeFor[channelFile]()),
		b.file(KindGroup, reflect.TypeFor[groupFile]()),
		b.file(KindPool, reflect.TypeFor[poolFile](), "slots"),
		b.file(KindCalendar, reflect.TypeFor[calendarFile]()),
	} {
		// With if and else, rather than oneOf, an editor reports the faults of one kind only.
		isKind := &jsonschema.Schema{Properties: jsonschema.NewProperties(), Required: []string{"kind"}}
		isKind.Properties.Set("kind", &jsonschema.Schema{Const: other.Title})
		root = &jsonschema.Schema{If: isKind, Then: other, Else: root}
	}
	root.Version, root.Title, root.Type, root.Definitions = jsonschema.Version, "Rota definition", "object", b.definitions
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// schemaBuilder follows the same tags and short forms as the decoder.
type schemaBuilder struct{ definitions jsonschema.Definitions }

func (b schemaBuilder) file(kind Kind, t reflect.Type, required ...string) *jsonschema.Schema {
	schema := b.object(t)
	schema.Title, schema.Required = string(kind), required
	schema.PatternProperties = map[string]*jsonschema.Schema{"^x-": jsonschema.TrueSchema}
	schema.Properties.Set("kind", &jsonschema.Schema{Description: "What the file defines.", Enum: []any{KindDAG, KindCalendar, KindPool, KindGroup, KindChannel, KindProject}})
	b.definitions[string(kind)] = schema
	return &jsonschema.Schema{Ref: "#/$defs/" + string(kind), Title: string(kind)}
}

func (b schemaBuilder) object(t reflect.Type) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	for _, name := range keysOf(t).names() {
		schema.Properties.Set(name, b.property(name, keysOf(t)[name]))
	}
	return schema
}

func (b schemaBuilder) property(name string, f reflect.StructField) *jsonschema.Schema {
	schema := b.of(f.Type)
	switch {
	case name == "default":
		schema = anyOf(schema, ofType("array"))
	case name == "params" && f.Type.Kind() == reflect.Map && f.Type.Elem().Kind() == reflect.String:
		schema.AdditionalProperties = anyOf(schema.AdditionalProperties, ofType("array"))
	}
	for rule := range strings.SplitSeq(f.Tag.Get("validate"), ",") {
		switch rule, argument, _ := strings.Cut(rule, "="); {
		case rule == "oneof" && f.Type.Kind() == reflect.Slice:
			schema = anyOf(&jsonschema.Schema{Type: "array", Items: enum(strings.Fields(argument))}, enum(strings.Fields(argument)))
		case rule == "oneof":
			schema = enum(strings.Fields(argument))
		case rule == "strategy":
			schema = enum(route.Strategies)
		case rule == "min" && schema.Type != "":
			schema.Minimum = json.Number(argument)
		case rule == "max" && schema.Type != "":
			schema.Maximum = json.Number(argument)
		}
	}
	if schema.Ref != "#/$defs/text" && f.Type != reflect.TypeFor[Tree]() {
		schema = anyOf(schema, b.define("var", &jsonschema.Schema{Type: "string", Pattern: `\$\{\{.*\bvars\b`}))
	}
	schema.Description = f.Tag.Get("help")
	return schema
}

func (b schemaBuilder) of(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[Tree]():
		return &jsonschema.Schema{}
	case reflect.TypeFor[Steps]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: b.of(reflect.TypeFor[Step]())}
	case reflect.TypeFor[Duration]():
		return b.define("duration", anyOf(&jsonschema.Schema{Type: "string", Pattern: durationPattern}, &jsonschema.Schema{Enum: []any{0}}))
	}
	switch t.Kind() {
	case reflect.Pointer:
		return b.of(t.Elem())
	case reflect.Struct:
		return b.define(strings.ToLower(t.Name()), b.forms(t))
	case reflect.Slice:
		return anyOf(&jsonschema.Schema{Type: "array", Items: b.of(t.Elem())}, b.of(t.Elem()))
	case reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: b.of(t.Elem())}
	case reflect.Int:
		return ofType("integer")
	case reflect.Float64:
		return ofType("number")
	case reflect.Bool:
		return ofType("boolean")
	}
	// Any scalar keeps its text where a string is wanted.
	return b.define("text", anyOf(ofType("string"), ofType("number"), ofType("boolean"), ofType("null")))
}

// forms is the long form of a struct, or any of its short ones.
func (b schemaBuilder) forms(t reflect.Type) *jsonschema.Schema {
	forms := []*jsonschema.Schema{b.object(t)}
	if key, ok := shortForms[t][scalar]; ok {
		forms = append(forms, b.property(key, keysOf(t)[key]))
	}
	if t == reflect.TypeFor[Shards]() {
		forms = append(forms, &jsonschema.Schema{Type: "array", Items: b.of(reflect.TypeFor[string]())}, enum([]string{broadcast}))
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return anyOf(forms...)
}

func (b schemaBuilder) define(name string, schema *jsonschema.Schema) *jsonschema.Schema {
	b.definitions[name] = schema
	return &jsonschema.Schema{Ref: "#/$defs/" + name}
}

func ofType(name string) *jsonschema.Schema { return &jsonschema.Schema{Type: name} }

func anyOf(schemas ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: schemas}
}

func enum(choices []string) *jsonschema.Schema {
	schema := ofType("string")
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, choice)
	}
	return schema
}
