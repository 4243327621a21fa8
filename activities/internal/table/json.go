package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// AppendJSON writes the value on one line. Numbers keep every digit; what JSON has no type for is a string.
func (v Value) AppendJSON(to []byte) []byte {
	switch {
	case v.Kind == Null:
		return append(to, "null"...)
	case v.Kind == Bool, v.Kind.IsNumber() && !isNonFinite(v.Text):
		return append(to, v.Text...)
	case v.Kind == JSON:
		if buffer := bytes.NewBuffer(to); json.Compact(buffer, []byte(v.Text)) == nil {
			return buffer.Bytes()
		}
	}
	return appendString(to, v.Printable())
}

var shortEscapes = [utf8.RuneSelf]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't', '\b': 'b', '\f': 'f'}

// appendString writes what encoding/json does, with no allocation.
func appendString(to []byte, text string) []byte {
	to = append(to, '"')
	written := 0
	for i := 0; i < len(text); {
		c := text[i]
		if c >= ' ' && c < utf8.RuneSelf && shortEscapes[c] == 0 {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r < utf8.RuneSelf && shortEscapes[r] != 0:
			to, written = append(append(to, text[written:i]...), '\\', shortEscapes[r]), i+size
		case size == 1 || r == '\u2028' || r == '\u2029':
			to, written = fmt.Appendf(append(to, text[written:i]...), `\u%04x`, r), i+size
		}
		i += size
	}
	return append(append(to, text[written:]...), '"')
}

// AppendObject writes a row as a JSON object, with its keys in the columns' order.
func AppendObject(to []byte, columns []Column, row []Value) []byte {
	to = append(to, '{')
	for i, v := range row {
		if i > 0 {
			to = append(to, ',')
		}
		to = v.AppendJSON(append(Value{Text, columns[i].Name}.AppendJSON(to), ':'))
	}
	return append(to, '}')
}

// FromJSON is the value of valid JSON that has no space around it.
func FromJSON(raw json.RawMessage) Value {
	switch raw[0] {
	case 'n':
		return Value{}
	case 't', 'f':
		return Value{Bool, string(raw)}
	case '{', '[':
		return Value{JSON, string(raw)}
	case '"':
		var text string
		_ = json.Unmarshal(raw, &text) // It is valid.
		return Value{Text, text}
	}
	if _, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return Value{Int, string(raw)}
	}
	return Value{Decimal, string(raw)}
}
