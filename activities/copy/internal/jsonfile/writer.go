package jsonfile

import (
	"io"

	"github.com/rota/rota/activities/internal/table"
)

// WriteLines writes each row as an object on a line, with null for NULL.
func WriteLines(to io.Writer, rows table.Reader) error {
	_, err := write(to, rows, "", "", "\n")
	return err
}

// WriteArray writes an array, with an object on each line.
func WriteArray(to io.Writer, rows table.Reader) error {
	wroteAny, err := write(to, rows, "[\n", ",\n", "")
	switch {
	case err == nil && wroteAny:
		_, err = io.WriteString(to, "\n]\n")
	case err == nil:
		_, err = io.WriteString(to, "[]\n")
	}
	return err
}

func write(to io.Writer, rows table.Reader, beforeFirst, beforeOthers, after string) (wroteAny bool, err error) {
	var keys [][]byte
	for i, name := range table.Names(rows.Columns()) {
		key := []byte(",")[:min(i, 1)]
		keys = append(keys, append(table.Value{Kind: table.Text, Text: name}.AppendJSON(key), ':'))
	}
	var line []byte
	before := beforeFirst
	err = table.Each(rows, func(row []table.Value) error {
		line = append(append(line[:0], before...), '{')
		for i, v := range row {
			line = v.AppendJSON(append(line, keys[i]...))
		}
		line, before, wroteAny = append(append(line, '}'), after...), beforeOthers, true
		_, err := to.Write(line)
		return err
	})
	return wroteAny, err
}
