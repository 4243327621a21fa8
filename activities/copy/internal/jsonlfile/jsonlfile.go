// Package jsonlfile reads and writes JSON Lines: an object on each line, a key for each column.
package jsonlfile

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/internal/table"
)

// maxKeys stops a file whose keys are data from filling the memory.
const maxKeys = 2000

// Reader is a table.Reader. A key that a line lacks is NULL.
type Reader struct {
	lines   *lines.Reader
	columns []table.Column
	index   map[string]int
	// learning is set if a new key adds a column.
	learning bool
	row      []table.Value
	seen     []bool
}

// Keys reads the whole file, and returns its keys in the order in which they first appear.
func Keys(text *lines.Reader) ([]string, error) {
	r := NewReader(text, nil)
	r.learning = true
	err := table.Each(r, func([]table.Value) error { return nil })
	return table.Names(r.columns), err
}

// NewReader reads a file that has no keys but those given.
func NewReader(text *lines.Reader, keys []string) *Reader {
	r := &Reader{lines: text, index: map[string]int{}}
	for _, key := range keys {
		r.addColumn(key)
	}
	return r
}

func (r *Reader) addColumn(key string) {
	r.index[key] = len(r.columns)
	r.columns = append(r.columns, table.Column{Name: key, Type: table.Type{Kind: table.Untyped}, Open: true})
	r.row, r.seen = append(r.row, table.Value{}), append(r.seen, false)
}

// Columns are all open.
func (r *Reader) Columns() []table.Column { return r.columns }

// Place is the last row's line.
func (r *Reader) Place() table.Place { return table.Line(r.lines.Number) }

// Read returns the next row, or io.EOF. It passes over blank lines.
func (r *Reader) Read() ([]table.Value, error) {
	for {
		line, err := r.lines.Next()
		if err != nil {
			return nil, err
		}
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if err := json.Unmarshal([]byte(line), new(json.RawMessage)); err != nil {
			return nil, fmt.Errorf("%s is not one JSON object: %w", r.Place(), err)
		}
		if line[0] != '{' {
			return nil, fmt.Errorf("%s is not a JSON object: JSON Lines has one on each line", r.Place())
		}
		if err := r.fillRow(line); err != nil {
			return nil, fmt.Errorf("%s: %w", r.Place(), err)
		}
		return r.row, nil
	}
}

// fillRow walks a valid object key by key, since a map would hide a repeated key and lose their order.
func (r *Reader) fillRow(object string) error {
	clear(r.row)
	clear(r.seen)
	decoder := json.NewDecoder(strings.NewReader(object))
	_, _ = decoder.Token()
	var raw json.RawMessage
	for decoder.More() {
		token, _ := decoder.Token()
		key, _ := token.(string)
		if err := decoder.Decode(&raw); err != nil {
			return err
		}
		i, known := r.index[key]
		switch {
		case known && r.seen[i]:
			return fmt.Errorf("the key %q is given twice", key)
		case known:
		case !r.learning:
			return fmt.Errorf("the key %q is new: the file changed while it was read", key)
		case len(r.columns) == maxKeys:
			return fmt.Errorf("the file has more than %d different keys", maxKeys)
		default:
			i = len(r.columns)
			r.addColumn(key)
		}
		r.row[i], r.seen[i] = table.FromJSON(raw), true
		if strings.ContainsRune(r.row[i].Text, utf8.RuneError) && !spellsRuneError(raw) {
			return fmt.Errorf("the value of %q holds half of a surrogate pair, which is no character", key)
		}
	}
	return nil
}

func spellsRuneError(raw json.RawMessage) bool {
	text := strings.ToLower(string(raw))
	return strings.ContainsRune(text, utf8.RuneError) || strings.Contains(text, `\ufffd`)
}

// Write writes each row as an object, with null for NULL.
func Write(to io.Writer, rows table.Reader) error {
	var line []byte
	return table.Each(rows, func(row []table.Value) error {
		line = append(table.AppendObject(line[:0], rows.Columns(), row), '\n')
		_, err := to.Write(line)
		return err
	})
}
