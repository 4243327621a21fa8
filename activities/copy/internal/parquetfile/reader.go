// Package parquetfile reads and writes Parquet files whose columns are not nested.
package parquetfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rota/rota/activities/internal/table"
)

const batchRows = 256

// Reader is a table.Reader.
type Reader struct {
	rows     parquet.RowReader
	columns  []table.Column
	decoders []decoder
	buffer   []parquet.Row
	batch    []parquet.Row
	// err comes after the batch.
	err          error
	row          []table.Value
	count, total int64
}

// NewReader reads the file's schema.
func NewReader(file io.ReaderAt, size int64) (_ *Reader, err error) {
	defer recoverDamage(&err)
	opened, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("cannot be read as Parquet: %w", err)
	}
	r := &Reader{rows: parquet.NewReader(opened), buffer: make([]parquet.Row, batchRows), total: opened.NumRows()}
	for i, field := range opened.Schema().Fields() {
		if !field.Leaf() || field.Repeated() {
			return nil, fmt.Errorf("column %q is a list, map or group, and only flat Parquet files can be read", field.Name())
		}
		t, decode := decoderFor(field.Type())
		if _, ok := opened.Metadata().Schema[i+1].LogicalType.Value.(*format.Float16Type); ok { // The library's type leaves this out.
			t, decode = table.Type{Kind: table.Float}, decodeFloat16
		}
		if decode == nil {
			return nil, fmt.Errorf("column %q has the type %s, which cannot be read", field.Name(), field.Type())
		}
		r.columns, r.decoders = append(r.columns, table.Column{Name: field.Name(), Type: t}), append(r.decoders, decode)
	}
	r.row = make([]table.Value, len(r.columns))
	return r, nil
}

// The library panics on some damaged files, and a worker runs other steps too.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

// Columns describes the file.
func (r *Reader) Columns() []table.Column { return r.columns }

// Place counts rows from 1.
func (r *Reader) Place() table.Place { return table.Row(r.count) }

// Read returns the next row, or io.EOF.
func (r *Reader) Read() (_ []table.Value, err error) {
	defer recoverDamage(&err)
	for len(r.batch) == 0 {
		if errors.Is(r.err, io.EOF) && r.count != r.total {
			return nil, fmt.Errorf("the Parquet file is damaged: it gave %d of its %d rows", r.count, r.total)
		} else if r.err != nil {
			return nil, r.err
		}
		var n int
		n, r.err = r.rows.ReadRows(r.buffer)
		r.batch = r.buffer[:n]
	}
	clear(r.row)
	for _, v := range r.batch[0] {
		if !v.IsNull() {
			r.row[v.Column()] = r.decoders[v.Column()](v)
		}
	}
	r.batch, r.count = r.batch[1:], r.count+1
	return r.row, nil
}
