package csvfile

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/rota/rota/activities/internal/table"
)

type writer struct {
	delimiter, nullText string
	// special marks the bytes that need quotes. Every delimiter that a reader may try is one, so that only one fits.
	special [256]bool
}

// Write writes a header and the rows. Text that could be taken for NULL is quoted.
func Write(to io.Writer, rows table.Reader, delimiter, nullText string) error {
	w := writer{delimiter: delimiter, nullText: nullText}
	for _, c := range []byte("\"\r\n" + strings.Join(delimiters, "")) {
		w.special[c] = true
	}
	if len(delimiter) == 1 {
		w.special[delimiter[0]] = true
	}
	var header []table.Value
	for _, name := range table.Names(rows.Columns()) {
		header = append(header, table.Value{Kind: table.Text, Text: name})
	}
	var line []byte
	writeRow := func(row []table.Value) error {
		line = w.appendRow(line[:0], row)
		_, err := to.Write(line)
		return err
	}
	if err := writeRow(header); err != nil {
		return err
	}
	return table.Each(rows, writeRow)
}

func (w *writer) appendRow(line []byte, row []table.Value) []byte {
	for i, v := range row {
		if i > 0 && len(w.delimiter) == 1 {
			line = append(line, w.delimiter[0])
		} else if i > 0 {
			line = append(line, w.delimiter...)
		}
		switch text := v.Printable(); {
		case v.Kind == table.Null:
			line = append(line, w.nullText...)
		case w.needsQuotes(text):
			line = append(line, '"')
			for end := strings.IndexByte(text, '"'); end >= 0; end = strings.IndexByte(text, '"') {
				line, text = append(append(line, text[:end+1]...), '"'), text[end+1:]
			}
			line = append(append(line, text...), '"')
		default:
			line = append(line, text...)
		}
	}
	return append(line, '\n')
}

func (w *writer) needsQuotes(text string) bool {
	if text == "" || text == w.nullText {
		return true
	}
	for i := range len(text) {
		if w.special[text[i]] {
			return true
		}
	}
	mayBeSpace := func(c byte) bool { return c <= ' ' || c >= utf8.RuneSelf }
	return (mayBeSpace(text[0]) || mayBeSpace(text[len(text)-1])) && strings.TrimSpace(text) != text ||
		len(w.delimiter) > 1 && strings.Contains(text, w.delimiter)
}
