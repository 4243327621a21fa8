package parquetfile

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/activities/internal/table"
)

// groupBytes bounds a row group, which is held in memory until it is full.
const groupBytes = 32 << 20

const batchBytes, batchesInFlight = 64 << 10, 16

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
		columns: columns, encoders: encoders, free: make(chan *batch, batchesInFlight), full: make(chan *batch, batchesInFlight),
	}
	for range batchesInFlight {
		w.free <- &batch{values: make([][]parquet.Value, len(columns))}
	}
	w.batch = <-w.free
	var compressor errgroup.Group
	compressor.Go(w.compress)
	err := w.addAll(rows)
	if err := cmp.Or(compressor.Wait(), err); err != nil {
		return err
	}
	return w.file.Close()
}

// A writer encodes values on one goroutine, while another has the library pack and compress them.
type writer struct {
	file     *parquet.Writer //nolint:staticcheck // Its successor needs a Go type for the rows.
	columns  []table.Column
	encoders []encoder
	batch    *batch
	// free is closed if compress fails.
	free, full chan *batch
}

// A batch has values for each column, which the library takes several times faster than rows.
type batch struct {
	values [][]parquet.Value
	room   []byte
	// size is about that of the values.
	size int
}

func (w *writer) addAll(rows table.Reader) error {
	defer close(w.full)
	err := table.Each(rows, w.add)
	if err == nil {
		w.full <- w.batch
	}
	return err
}

func (w *writer) add(row []table.Value) error {
	b := w.batch
	for i, v := range row {
		var encoded parquet.Value
		if v.Kind != table.Null {
			var ok bool
			if encoded, ok = w.encoders[i](v.Text, &b.room); !ok {
				return fmt.Errorf("column %q: %s has no form in Parquet's type for it: name the column under types as text", w.columns[i].Name, v)
			}
		}
		b.values[i], b.size = append(b.values[i], encoded), b.size+len(v.Text)+4
	}
	if b.size < batchBytes {
		return nil
	}
	next, ok := <-w.free
	if !ok {
		return io.ErrClosedPipe
	}
	w.full <- b
	w.batch = next
	return nil
}

func (w *writer) compress() (err error) {
	defer func() {
		if cause := recover(); cause != nil { // A worker runs other steps too.
			err = fmt.Errorf("panic: %v", cause)
		}
		close(w.free)
	}()
	groupSize := 0
	for b := range w.full {
		for i, column := range w.file.ColumnWriters() {
			for j, v := range b.values[i] {
				if !v.IsNull() {
					b.values[i][j] = v.Level(0, 1, i)
				}
			}
			if _, err := column.WriteRowValues(b.values[i]); err != nil {
				return err
			}
			b.values[i] = b.values[i][:0]
		}
		if groupSize += b.size; groupSize >= groupBytes {
			if err := w.file.Flush(); err != nil {
				return err
			}
			groupSize = 0
		}
		b.room, b.size = b.room[:0], 0
		w.free <- b
	}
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
