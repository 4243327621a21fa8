package parquetfile

import (
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/rota/rota/activities/internal/table"
)

// groupBytes bounds a row group, which is held in memory until it is full.
const groupBytes = 32 << 20

const batchRows, batchBytes = 256, 256 << 10

// Write writes rows whose values are of the types that Fit gives for their columns.
func Write(to io.Writer, rows table.Reader) error {
	columns := rows.Columns()
	root := orderedGroup{Group: parquet.Group{}, names: table.Names(columns)}
	encoders := make([]encoder, len(columns))
	for i, column := range columns {
		var node parquet.Node
		node, encoders[i] = encoderFor(column.Type)
		root.Group[column.Name] = parquet.Optional(node)
	}
	w := &writer{
		file:    parquet.NewWriter(to, parquet.NewSchema("rows", root), parquet.Compression(&parquet.Snappy)),
		columns: columns, encoders: encoders, batch: make([][]parquet.Value, len(columns)),
	}
	if err := table.Each(rows, w.add); err != nil {
		return err
	}
	if err := w.writeBatch(); err != nil {
		return err
	}
	return w.file.Close()
}

// A writer hands the library a batch of values for each column, which is several times faster than rows.
type writer struct {
	file     *parquet.Writer
	columns  []table.Column
	encoders []encoder
	batch    [][]parquet.Value
	room     []byte
	// size is about that of the row group so far, uncompressed.
	size int
}

func (w *writer) add(row []table.Value) error {
	for i, v := range row {
		encoded, present := parquet.NullValue(), 0
		if v.Kind != table.Null {
			var ok bool
			if encoded, ok = w.encoders[i](v.Text, &w.room); !ok {
				return fmt.Errorf("column %q: %s has no form in Parquet's type for it: name the column under types as text", w.columns[i].Name, v)
			}
			present = 1
		}
		w.batch[i], w.size = append(w.batch[i], encoded.Level(0, present, i)), w.size+len(v.Text)+4
	}
	if len(w.batch[0]) < batchRows && len(w.room) < batchBytes {
		return nil
	}
	if err := w.writeBatch(); err != nil || w.size < groupBytes {
		return err
	}
	w.size = 0
	return w.file.Flush()
}

func (w *writer) writeBatch() error {
	for i, column := range w.file.ColumnWriters() {
		if _, err := column.WriteRowValues(w.batch[i]); err != nil {
			return err
		}
		w.batch[i] = w.batch[i][:0]
	}
	w.room = w.room[:0]
	return nil
}

// An orderedGroup keeps the order of its columns, which parquet.Group sorts by name.
type orderedGroup struct {
	parquet.Group
	names []string
}

func (g orderedGroup) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return slices.Index(g.names, a.Name()) - slices.Index(g.names, b.Name()) })
	return fields
}
