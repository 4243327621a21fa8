package dag

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota/rota/dag/internal/expression"
)

const opening, closing = "${{", "}}"

// Template is text that may hold ${{ }} expressions. What they give is never expanded again, so
// ${{ '${{' }} writes those three characters.
type Template string

// Text fills in the expressions: lists and maps as JSON, null as nothing, numbers with no exponent.
func (t Template) Text(scope Scope) (string, error) {
	pieces, err := t.split()
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, piece := range pieces {
		value, err := piece.value(scope)
		if err != nil {
			return "", err
		}
		text, err := expression.Text(value)
		if err == nil && out.Len()+len(text) > expression.MaxResult {
			err = expression.ErrTooLarge
		}
		if err != nil {
			return "", piece.wrap(err)
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

// Value is like Text but gives JSON, and an expression that stands alone keeps its type.
func (t Template) Value(scope Scope) (json.RawMessage, error) {
	if piece, ok := t.lone(); ok {
		value, err := piece.value(scope)
		if err != nil {
			return nil, err
		}
		raw, err := expression.JSON(value)
		if err != nil {
			return nil, piece.wrap(err)
		}
		return raw, nil
	}
	text, err := t.Text(scope)
	if err != nil {
		return nil, err
	}
	return expression.Quote(text), nil
}

// Holds evaluates a step's if, written with or without ${{ }}. Unless it calls success, failure or
// always, it holds only if scope.Success does, and is not evaluated otherwise.
func (t Template) Holds(scope Scope) (bool, error) {
	condition, err := t.condition()
	if err != nil {
		return false, err
	}
	program, err := condition.compile()
	if err != nil {
		return false, err
	}
	if !scope.Success && !slices.ContainsFunc(program.Reads, expression.Path.IsStatus) {
		return false, nil
	}
	value, err := condition.value(scope)
	if err != nil {
		return false, err
	}
	holds, err := expression.Bool(value)
	return holds, condition.wrap(err)
}

// IsLiteral reports whether the template holds no expression.
func (t Template) IsLiteral() bool { return !strings.Contains(string(t), opening) }

// piece is a run of plain text, or one expression.
type piece struct {
	text   string // As written.
	code   string
	isCode bool
}

func (p piece) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("${{ %s }}: %w", shorten(strings.Join(strings.Fields(p.code), " ")), err)
}

func (p piece) compile() (*expression.Program, error) {
	program, err := expression.Compile(p.code)
	return program, p.wrap(err)
}

func (p piece) value(scope Scope) (any, error) {
	if !p.isCode {
		return p.text, nil
	}
	program, err := p.compile()
	if err != nil {
		return nil, err
	}
	value, err := scope.evaluate(program)
	return value, p.wrap(err)
}

func (t Template) split() ([]piece, error) {
	var pieces []piece
	for rest := string(t); rest != ""; {
		before, after, found := strings.Cut(rest, opening)
		if before != "" {
			pieces = append(pieces, piece{text: before})
		}
		if !found {
			break
		}
		end := endOfCode(after)
		if end < 0 {
			return nil, errors.New("${{ is never closed by }}, or a quote inside it is not; to write the characters themselves, use ${{ '${{' }}")
		}
		written := rest[len(before):][:len(opening)+end+len(closing)]
		pieces = append(pieces, piece{text: written, code: strings.TrimSpace(after[:end]), isCode: true})
		rest = after[end+len(closing):]
	}
	return pieces, nil
}

// endOfCode finds the }} that is in no string and closes no map, or returns -1.
func endOfCode(text string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], closing):
			return i
		}
	}
	return -1
}

// lone returns the expression that is the whole template. A YAML block adds a final newline.
func (t Template) lone() (piece, bool) {
	pieces, err := Template(strings.TrimSuffix(string(t), "\n")).split()
	if err != nil || len(pieces) != 1 {
		return piece{}, false
	}
	return pieces[0], pieces[0].isCode
}

func (t Template) condition() (piece, error) {
	text := strings.TrimSpace(string(t))
	if lone, ok := Template(text).lone(); ok {
		return lone, nil
	}
	if !t.IsLiteral() {
		return piece{}, errors.New("if must be one expression: put all of it inside one ${{ }}")
	}
	if text == "" {
		text = "success()"
	}
	return piece{text: text, code: text, isCode: true}, nil
}
