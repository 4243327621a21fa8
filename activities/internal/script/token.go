package script

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

// Dialect is a database's flavour of SQL.
type Dialect string

// The dialects. MariaDB speaks MySQL's.
const (
	Postgres Dialect = "PostgreSQL"
	MySQL    Dialect = "MySQL"
	SQLite   Dialect = "SQLite"
)

type tokenKind uint8

const (
	blank    tokenKind = iota // Space or a comment.
	word                      // A keyword, a bare name or digits.
	symbol                    // Punctuation, a string or a quoted name.
	named                     // :name
	numbered                  // $1
	question                  // ?
)

type token struct {
	kind tokenKind
	text string
	// value is a placeholder's argument, once it is bound.
	value json.RawMessage
}

var (
	dollarQuote = regexp.MustCompile(`^\$([\pL_][\pL\d_]*)?\$`)
	number      = regexp.MustCompile(`^[$?]\d+`)
)

func isLetter(c byte) bool { return c == '_' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isWordPart(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' }

// scan returns the kind and length of the token that starts text. previous is the byte before it.
func (d Dialect) scan(text string, previous byte) (tokenKind, int, error) {
	switch c := text[0]; {
	case c <= ' ':
		return blank, 1, nil
	case d.startsLineComment(text):
		line, _, _ := strings.Cut(text, "\n")
		return blank, len(line), nil
	case strings.HasPrefix(text, "/*"):
		return d.scanComment(text)
	case c == '\'' || c == '"' || c == '`' && d != Postgres:
		return scanQuoted(text, 1, c, d == MySQL && c != '`')
	case c == '[' && d == SQLite:
		return scanQuoted(text, 1, ']', false)
	case d == Postgres && c|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		return scanQuoted(text, 2, '\'', true)
	case d == Postgres && c == '$' && dollarQuote.MatchString(text):
		tag := dollarQuote.FindString(text)
		body, _, closed := strings.Cut(text[len(tag):], tag)
		if !closed {
			return 0, 0, errors.New("a " + tag + " string is not closed")
		}
		return symbol, len(body) + 2*len(tag), nil
	case (c == '$' || c == '?') && number.MatchString(text):
		return numbered, len(number.FindString(text)), nil
	case c == '?':
		return question, 1, nil
	case strings.HasPrefix(text, "::"):
		return symbol, 2, nil
	case c == ':' && len(text) > 1 && isLetter(text[1]) && !isWordPart(previous): // Not the slice a[1:n].
		return named, wordEnd(text), nil
	case isWordPart(c):
		return word, wordEnd(text), nil
	}
	return symbol, 1, nil
}

// fixed returns the tokens of a piece of SQL that is known to be sound.
func (d Dialect) fixed(text string) (tokens []token) {
	for text != "" {
		kind, length, _ := d.scan(text, 0)
		tokens, text = append(tokens, token{kind: kind, text: text[:length]}), text[length:]
	}
	return tokens
}

func wordEnd(text string) int {
	end := 1
	for end < len(text) && (isWordPart(text[end]) || text[end] == '$') {
		end++
	}
	return end
}

func (d Dialect) startsLineComment(text string) bool {
	dashes := strings.HasPrefix(text, "--")
	if d == MySQL { // There, 1--1 is 2.
		return text[0] == '#' || dashes && (len(text) == 2 || text[2] <= ' ')
	}
	return dashes
}

func (d Dialect) scanComment(text string) (tokenKind, int, error) {
	kind := blank
	if d == MySQL && (strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")) {
		kind = symbol // The server runs what it holds.
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "*/" && depth == 1:
			return kind, i + 2, nil
		case pair == "*/":
			i, depth = i+1, depth-1
		case pair == "/*" && d == Postgres:
			i, depth = i+1, depth+1
		}
	}
	return 0, 0, errors.New("a comment is not closed")
}

func scanQuoted(text string, start int, closer byte, backslashEscapes bool) (tokenKind, int, error) {
	for i := start; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashEscapes, text[i] == closer && i+1 < len(text) && text[i+1] == closer:
			i++
		case text[i] == closer:
			return symbol, i + 1, nil
		}
	}
	return 0, 0, errors.New("a quote is not closed")
}
