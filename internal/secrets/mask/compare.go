package mask

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/rota/rota/internal/model"
)

// Computed gives the masked form of what an expression computed from sealed values.
//
// probe is what the same expression gave for their masked forms, or nil if it failed on those.
// It cannot hold a secret, but may be wrong, as a length is. So it is kept only where it is the
// true result with stars for some pieces, and the rest is stars.
func Computed(plain, probe json.RawMessage) json.RawMessage {
	return model.JSON(new(comparison).value(decode(plain), decode(probe)))
}

// Covered lists the texts that the stars in a sealed value stand for. It needs no secret, so it
// serves for one that has since been changed, and for what was computed from one.
func Covered(value model.Value) []string {
	var c comparison
	c.value(decode(value.JSON), decode(value.Shown()))
	slices.Sort(c.covered)
	return slices.Compact(c.covered)
}

// Within gives what to hide wherever a sealed value may turn up again.
func Within(value model.Value) (hidden []model.Hidden) {
	for _, secret := range value.Secrets {
		hidden = append(hidden, model.Hidden{Secret: secret, Texts: Covered(value)})
	}
	return hidden
}

// Fits reports whether masked is plain, or plain with stars for some pieces.
func Fits(plain, masked string) bool {
	_, fits := gaps(plain, masked)
	return fits
}

// unknown is unlike every JSON value.
type unknown struct{}

func decode(raw json.RawMessage) any {
	value, err := model.Decode(raw)
	if err != nil {
		return unknown{}
	}
	return value
}

type comparison struct{ covered []string }

func (c *comparison) value(plain, probe any) any {
	switch plain := plain.(type) {
	case []any:
		return c.list(plain, probe)
	case map[string]any:
		return c.object(plain, probe)
	case string:
		return c.text(plain, probe)
	}
	if plain == probe {
		return plain
	}
	if number, ok := plain.(json.Number); ok {
		return c.text(string(number), probe)
	}
	return Stars
}

func (c *comparison) text(plain string, probe any) string {
	masked, isText := probe.(string)
	covered, fits := gaps(plain, masked)
	if !isText || !fits {
		masked, covered = Stars, []string{plain}
	}
	c.covered = append(c.covered, covered...)
	return masked
}

// list keeps the length, so that each item of a for_each has a masked form.
func (c *comparison) list(plain []any, probe any) []any {
	others, _ := probe.([]any)
	masked := make([]any, len(plain))
	for i, element := range plain {
		var other any = unknown{}
		if len(others) == len(plain) {
			other = others[i]
		}
		masked[i] = c.value(element, other)
	}
	return masked
}

func (c *comparison) object(plain map[string]any, probe any) any {
	others, isObject := probe.(map[string]any)
	if !isObject {
		for _, value := range plain {
			c.value(value, unknown{})
		}
		return Stars
	}
	starred := slices.DeleteFunc(slices.Sorted(maps.Keys(others)), func(key string) bool { _, same := plain[key]; return same })
	masked := make(map[string]any, len(plain))
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		if other, same := others[key]; same {
			masked[key] = c.value(plain[key], other)
		} else if i := slices.IndexFunc(starred, func(other string) bool { return Fits(key, other) }); i >= 0 {
			masked[c.text(key, starred[i])] = c.value(plain[key], others[starred[i]])
			starred[i], starred = starred[0], starred[1:]
		} else {
			masked[c.text(key, unknown{})] = c.value(plain[key], unknown{})
		}
	}
	return masked
}

// gaps gives the pieces of plain that stand where masked has stars.
func gaps(plain, masked string) (covered []string, fits bool) {
	pieces := strings.Split(masked, Stars)
	if plain == masked || len(pieces) == 1 {
		return nil, plain == masked
	}
	rest, starts := strings.CutPrefix(plain, pieces[0])
	rest, ends := strings.CutSuffix(rest, pieces[len(pieces)-1])
	if !starts || !ends {
		return nil, false
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		gap, after, found := strings.Cut(rest, piece)
		if !found {
			return nil, false
		}
		covered, rest = append(covered, gap), after
	}
	return append(covered, rest), true
}
