package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
)

// SecretRef names a secret as it was when a step got it.
type SecretRef struct {
	Name string `json:"name"`
	// Groups still limit who gets a value that holds the secret, once that has been deleted.
	Groups Names `json:"groups,omitempty"`
	// Version changes each time that the secret is set.
	Version int64 `json:"version"`
}

// Ref names the secret as it is now.
func (s Secret) Ref() SecretRef { return SecretRef{s.Name, s.Groups, s.UpdatedAt.UnixMilli()} }

// SecretRefs is a sorted set.
type SecretRefs []SecretRef

// With returns the union.
func (s SecretRefs) With(more ...SecretRef) SecretRefs {
	compare := func(a, b SecretRef) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	}
	for _, ref := range more {
		if i, found := slices.BinarySearchFunc(s, ref, compare); !found {
			s = slices.Insert(slices.Clip(s), i, ref)
		}
	}
	return s
}

// Hidden is what a worker is to mask on account of one secret.
type Hidden struct {
	Secret SecretRef `json:"secret"`
	Texts  []string  `json:"texts"`
}

// Value is an output, a parameter, an item, or the result of an expression.
// It is sealed if it holds a secret, or was computed from a value that does.
type Value struct {
	JSON json.RawMessage `json:"json"`

	// Only a sealed value has these. The masked forms stand for it wherever it is shown.
	Secrets    SecretRefs      `json:"secrets,omitempty"`
	Masked     json.RawMessage `json:"masked,omitempty"`
	MaskedName string          `json:"masked_name,omitempty"` // Of an output whose name holds a secret.
}

// JSON writes text, or what came from JSON, leaving <, > and & readable.
func JSON(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Such values always can be.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Decode is the inverse of JSON. Numbers keep their text.
func Decode(raw json.RawMessage) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// Sealed reports whether the value must be neither stored nor shown as it is.
func (v Value) Sealed() bool { return len(v.Secrets) > 0 }

// Shown is the JSON that anyone may see.
func (v Value) Shown() json.RawMessage {
	if v.Sealed() {
		return v.Masked
	}
	return v.JSON
}

// Text is the true value, as text.
func (v Value) Text() string { return Text(v.JSON) }

// ShownText is Shown as text.
func (v Value) ShownText() string { return Text(v.Shown()) }

// Values are outputs or parameters, by their true names.
type Values map[string]Value

// Values gives outputs of which none is sealed.
func (o Outputs) Values() Values {
	return convert(o, func(name string, value json.RawMessage) (string, Value) { return name, Value{JSON: value} })
}

// Plain gives the true values.
func (v Values) Plain() Outputs {
	return convert(v, func(name string, value Value) (string, json.RawMessage) { return name, value.JSON })
}

// Shown gives what anyone may see.
func (v Values) Shown() Outputs {
	return convert(v, func(name string, value Value) (string, json.RawMessage) {
		return cmp.Or(value.MaskedName, name), value.Shown()
	})
}

// Secrets gives those of all the values.
func (v Values) Secrets() (secrets SecretRefs) {
	for _, value := range v {
		secrets = secrets.With(value.Secrets...)
	}
	return secrets
}

// Params gives the outputs as text.
func (o Outputs) Params() Params {
	return convert(o, func(name string, value json.RawMessage) (string, string) { return name, Text(value) })
}

// Outputs gives the parameters as JSON strings.
func (p Params) Outputs() Outputs {
	return convert(p, func(name, text string) (string, json.RawMessage) { return name, JSON(text) })
}

// convert keeps a nil map nil, which the store tells from an empty one.
func convert[From, To any](from map[string]From, entry func(string, From) (string, To)) map[string]To {
	if from == nil {
		return nil
	}
	to := make(map[string]To, len(from))
	for name, value := range from {
		name, converted := entry(name, value)
		to[name] = converted
	}
	return to
}
