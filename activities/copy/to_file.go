package copystep

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"golang.org/x/text/transform"

	"github.com/rota/rota/activities/copy/internal/archive"
	"github.com/rota/rota/activities/copy/internal/csvfile"
	"github.com/rota/rota/activities/copy/internal/jsonfile"
	"github.com/rota/rota/activities/copy/internal/parquetfile"
	"github.com/rota/rota/activities/copy/internal/xlsxfile"
	"github.com/rota/rota/activities/internal/table"
)

func toFile(ctx context.Context, src *source) (outputs, error) {
	to := src.in.To
	if len(src.rows.Columns()) == 0 && !isJSON(to.format()) {
		return outputs{}, errors.New("the source has no columns")
	}
	typed, err := typedForFile(ctx, src)
	if err != nil {
		return outputs{}, err
	}
	rows := src.counted(ctx, src.skipping(typed, src.reject), "%d rows")
	name, err := src.writeFile(ctx, to, func(file io.Writer) error {
		if err := cmp.Or(src.encode(file, to, rows), context.Cause(ctx)); err != nil {
			return err
		}
		if err := src.in.checkRowCount(rows.count); err != nil {
			return err
		}
		return src.finish(ctx)
	})
	return outputs{Rows: rows.count, Columns: table.Names(rows.Columns()), File: name}, err
}

// typedForFile gives the rows the types that the format needs: Parquet one for each column, JSON and a sheet one for each value.
func typedForFile(ctx context.Context, src *source) (table.Reader, error) {
	format := src.in.To.format()
	if format == "csv" || format != "parquet" && !src.readsFormat("csv") && !src.readsFormat("xlsx") {
		return src.rows, nil
	}
	columns, err := src.settle(ctx, slices.Clone(src.rows.Columns()))
	if err != nil {
		return nil, err
	}
	for i := range columns {
		switch format {
		case "parquet":
			columns[i].Type = parquetfile.Fit(columns[i].Type)
		case "xlsx":
			columns[i].Type = xlsxfile.Fit(columns[i].Type)
		}
	}
	return &converted{Reader: src.rows, columns: columns, convert: src.in.From.notation().Converter(columns)}, nil
}

// encode writes rows in the format, encoding and packing of a place.
func (s *source) encode(file io.Writer, p place, rows table.Reader) (err error) {
	var finishers []func() error
	defer func() {
		for _, finish := range slices.Backward(finishers) {
			if failed := finish(); err == nil { // Each is finished; the first error is the cause of the rest.
				err = failed
			}
		}
	}()
	buffered := func(w io.Writer) io.Writer {
		buffer := bufio.NewWriterSize(w, 256<<10)
		finishers = append(finishers, buffer.Flush)
		return buffer
	}
	w := buffered(file)
	if inner, packing := archive.Split(path.Base(p.File)); packing != "" {
		if p.extension() == "" {
			inner += "." + p.format()
		}
		packer, err := archive.Pack(w, packing, inner)
		if err != nil {
			return err
		}
		finishers = append(finishers, packer.Close)
		w = buffered(packer)
	}
	if charset, _ := p.encoding(); charset != nil {
		encoder := transform.NewWriter(w, charset.NewEncoder())
		w, finishers = encoder, append(finishers, encoder.Close)
	}
	switch format := p.format(); {
	case format == "parquet":
		return parquetfile.Write(w, rows)
	case format == "jsonl":
		return jsonfile.WriteLines(w, rows)
	case format == "json":
		return jsonfile.WriteArray(w, rows)
	case format == "xlsx":
		return xlsxfile.Write(w, rows, p.Sheet, func(column, message string) { s.step.Log.Warn(message, "column", column) })
	case p.extension() == ".tsv":
		return csvfile.Write(w, rows, cmp.Or(p.delimiter(), "\t"), p.NullText)
	}
	return csvfile.Write(w, rows, cmp.Or(p.delimiter(), ","), p.NullText)
}
