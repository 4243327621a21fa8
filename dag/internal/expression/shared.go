package expression

import (
	"bytes"
	"strings"

	"github.com/rota/rota/internal/cache"
)

// Below this many bytes, decoding again costs little more than looking up.
const worthSharing = 256

// decoded is keyed by the JSON itself, so a value and its masked form can never be taken for each other.
var decoded = cache.New[string, any](32 << 20)

// DecodeShared is Decode for what is read again and again, by each reference and each item: a payload,
// a parameter, an output. Callers get the same value, and must not change it.
func DecodeShared(text string) (any, error) {
	if len(text) < worthSharing {
		return Decode([]byte(text))
	}
	if value, found := decoded.Get(text); found {
		return value, nil
	}
	raw := []byte(text)
	value, err := Decode(raw)
	if err == nil {
		decoded.Add(strings.Clone(text), value, len(raw)+DecodedSize(raw))
	}
	return value, err
}

// DecodedSize estimates the bytes that JSON takes once it is decoded.
func DecodedSize(raw []byte) int {
	const element, object = 48, 336
	return len(raw) + element*(1+bytes.Count(raw, []byte(","))+bytes.Count(raw, []byte("["))) + object*bytes.Count(raw, []byte("{"))
}
