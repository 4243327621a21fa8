package jsonfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

// maxKeys stops a file whose keys are data from filling the memory.
const maxKeys = 2000

// An object is the row that was last parsed, and the columns so far.
type object struct {
	scanner
	columns []table.Column
	index   map[string]int
	// spellings are the keys as they are usually written, with their quotes and colon.
	spellings []string
	// learning is set if a new key adds a column.
	learning bool
	row      []table.Value
	seen     []bool
	// fault is why the row is bad although it is JSON, and overflow why the file is.
	fault, overflow error
}

func (o *object) addColumn(key string) {
	key = strings.Clone(key)
	o.index[key] = len(o.columns)
	o.columns = append(o.columns, table.Column{Name: key, Type: table.Type{Kind: table.Untyped}, Open: true})
	o.spellings = append(o.spellings, string(table.Value{Kind: table.Text, Text: key}.AppendJSON(nil))+":")
	o.row, o.seen = append(o.row, table.Value{}), append(o.seen, false)
}

// forget drops the columns after the first count.
func (o *object) forget(count int) {
	for _, column := range o.columns[count:] {
		delete(o.index, column.Name)
	}
	o.columns, o.spellings, o.row, o.seen = o.columns[:count], o.spellings[:count], o.row[:count], o.seen[:count]
}

// parse reads any value, and fills the row if that is an object.
func (o *object) parse(text string, at int) (end int, err error) {
	o.fault, o.overflow = nil, nil
	if text[at] != '{' {
		_, end, err = o.value(text, at)
		return end, err
	}
	clear(o.row)
	clear(o.seen)
	if at = skipSpace(text, at+1); at < len(text) && text[at] == '}' {
		return at + 1, nil
	}
	for i := 0; ; i++ {
		if i < len(o.spellings) && strings.HasPrefix(text[at:], o.spellings[i]) { // Most files keep to one order.
			at = skipSpace(text, at+len(o.spellings[i]))
		} else if i, at, err = o.key(text, at); err != nil {
			return at, err
		} else if at, err = expect(text, at, ':'); err != nil {
			return at, err
		}
		var v table.Value
		if v, at, err = o.value(text, at); err != nil {
			return at, err
		}
		if i >= 0 {
			if o.seen[i] || v.Kind == table.Binary {
				o.refuse(i)
			}
			o.row[i], o.seen[i] = v, true
		}
		switch at = skipSpace(text, at); {
		case at < len(text) && text[at] == ',':
			at = skipSpace(text, at+1)
		case at < len(text) && text[at] == '}':
			return at + 1, nil
		default:
			return at, faultAt(text, at)
		}
	}
}

func (o *object) refuse(i int) {
	if o.seen[i] {
		o.fault = fmt.Errorf("the key %q is given twice", o.columns[i].Name)
	} else {
		o.fault = fmt.Errorf("the value of %q holds half of a surrogate pair, which is no character", o.columns[i].Name)
	}
}

// key returns the index of a key's column, or -1 if it can have none.
func (o *object) key(text string, at int) (column, end int, err error) {
	key, end, err := o.value(text, at)
	if err != nil {
		return 0, end, err
	} else if text[at] != '"' {
		return 0, at, errSyntax
	}
	column, known := o.index[key.Text]
	switch {
	case known:
		return column, end, nil
	case key.Kind == table.Binary:
		o.fault = errors.New("a key holds half of a surrogate pair, which is no character")
	case !o.learning:
		o.overflow = fmt.Errorf("the key %q is new: the file changed while it was read", key.Text)
	case len(o.columns) == maxKeys:
		o.overflow = fmt.Errorf("the file has more than %d different keys", maxKeys)
	default:
		o.addColumn(key.Text)
		return len(o.columns) - 1, end, nil
	}
	return -1, end, nil
}
