package jsonfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rota/rota/activities/internal/table"
)

var (
	errSyntax = errors.New("is not JSON")
	errShort  = errors.New("ends too soon")
)

// A scanner reads values as parts of their text. encoding/json takes ten times as long, and allocates for each.
// Its functions take the index to start at, and return the one after what they read, or that of the fault.
type scanner struct {
	scratch []byte
	arena   table.Arena
}

func skipSpace(text string, at int) int {
	for at < len(text) && text[at] <= ' ' && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t') {
		at++
	}
	return at
}

// expect passes a character and the space around it.
func expect(text string, at int, c byte) (int, error) {
	if at = skipSpace(text, at); at == len(text) || text[at] != c {
		return at, faultAt(text, at)
	}
	return skipSpace(text, at+1), nil
}

func faultAt(text string, at int) error {
	if at >= len(text) {
		return errShort
	}
	return errSyntax
}

// value gives a string that is not Unicode as Binary.
func (s *scanner) value(text string, at int) (table.Value, int, error) {
	if at == len(text) {
		return table.Value{}, at, errShort
	}
	switch text[at] {
	case '"':
		if end := skipPlain(text, at+1); end < len(text) && text[end] == '"' {
			return table.Value{Kind: table.Text, Text: text[at+1 : end]}, end + 1, nil
		}
		return s.unescape(text, at+1)
	case '{', '[':
		return nested(text, at)
	case 't':
		return word(text, at, "true", table.Value{Kind: table.Bool, Text: "true"})
	case 'f':
		return word(text, at, "false", table.Value{Kind: table.Bool, Text: "false"})
	case 'n':
		return word(text, at, "null", table.Value{})
	}
	return number(text, at)
}

// skipPlain finds the next quote, backslash or control character, eight bytes at a time.
func skipPlain(text string, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		eight := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
		// A subtraction sets the high bit of the first byte that is less than what is taken from it.
		if found := (((eight ^ ones*'"') - ones) | ((eight ^ ones*'\\') - ones) | (eight - ones*' ')) &^ eight & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

func word(text string, at int, spelling string, v table.Value) (table.Value, int, error) {
	switch {
	case strings.HasPrefix(text[at:], spelling):
		return v, at + len(spelling), nil
	case strings.HasPrefix(spelling, text[at:]):
		return v, at, errShort
	}
	return v, at, errSyntax
}

func skipDigits(text string, at int) int {
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}

func number(text string, start int) (v table.Value, at int, err error) {
	if at = start; text[at] == '-' {
		at++
	}
	end := skipDigits(text, at)
	if end > at+1 && text[at] == '0' {
		return v, at, errSyntax
	}
	v.Kind = table.Int
	if end > at && end < len(text) && text[end] == '.' {
		v.Kind, at, end = table.Decimal, end+1, skipDigits(text, end+1)
	}
	if end > at && end < len(text) && text[end]|0x20 == 'e' {
		if at = end + 1; at < len(text) && (text[at] == '+' || text[at] == '-') {
			at++
		}
		v.Kind, end = table.Decimal, skipDigits(text, at)
	}
	if end == at {
		return v, end, faultAt(text, end)
	}
	if v.Text = text[start:end]; v.Kind == table.Int && len(v.Text) > 18 {
		v = table.FromJSON(json.RawMessage(v.Text))
	}
	return v, end, nil
}

// nested finds where an array or object ends, and leaves the checking to encoding/json.
func nested(text string, start int) (table.Value, int, error) {
	depth, inString := 0, false
	for at := start; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			at++
		case inString && c == '\n':
			return table.Value{}, at, errSyntax
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth > 0 {
				continue
			}
			if !json.Valid([]byte(text[start : at+1])) {
				return table.Value{}, start, errSyntax
			}
			return table.Value{Kind: table.JSON, Text: text[start : at+1]}, at + 1, nil
		}
	}
	return table.Value{}, len(text), errShort
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (s *scanner) unescape(text string, at int) (table.Value, int, error) {
	const escapeLength = len(`\u0000`)
	kind := table.Text
	for s.scratch = s.scratch[:0]; at < len(text); {
		switch c := text[at]; {
		case c == '"':
			return table.Value{Kind: kind, Text: s.arena.Text(s.scratch)}, at + 1, nil
		case c < ' ':
			return table.Value{}, at, errSyntax
		case c != '\\':
			s.scratch, at = append(s.scratch, c), at+1
		case at+1 < len(text) && escapes[text[at+1]] != 0:
			s.scratch, at = append(s.scratch, escapes[text[at+1]]), at+2
		default:
			r := codeUnit(text[at:])
			if r < 0 {
				return table.Value{}, at, faultAt(text, at+escapeLength-1)
			}
			if at += escapeLength; utf16.IsSurrogate(r) {
				if r = utf16.DecodeRune(r, codeUnit(text[at:])); r == utf8.RuneError {
					kind = table.Binary
				} else {
					at += escapeLength
				}
			}
			s.scratch = utf8.AppendRune(s.scratch, r)
		}
	}
	return table.Value{}, at, errShort
}

// codeUnit reads the \u0000 that a text starts with, or returns -1.
func codeUnit(text string) rune {
	if len(text) >= 6 && text[:2] == `\u` {
		if unit, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}
