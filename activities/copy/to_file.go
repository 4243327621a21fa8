package copystep

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/transform"

	"github.com/rota/rota/activities/copy/internal/csvfile"
	"github.com/rota/rota/activities/copy/internal/jsonlfile"
	"github.com/rota/rota/activities/copy/internal/parquetfile"
	"github.com/rota/rota/activities/internal/table"
)

func toFile(ctx context.Context, src *source) (outputs, error) {
	to := src.in.To
	if len(src.rows.Columns()) == 0 && to.format() != "jsonl" {
		return outputs{}, errors.New("the source has no columns")
	}
	typed, err := typedForFile(ctx, src)
	if err != nil {
		return outputs{}, err
	}
	rows := src.counted(ctx, typed, "%d rows")
	path, err := src.writeFile(ctx, to, func(file io.Writer) error {
		if err := cmp.Or(to.write(file, rows), context.Cause(ctx)); err != nil {
			return err
		}
		return cmp.Or(src.in.checkRowCount(rows.count), src.checkUnchanged(ctx))
	})
	return outputs{Rows: rows.count, Columns: table.Names(rows.Columns()), File: path}, err
}

// typedForFile gives the rows the types that the format needs: Parquet one for each column, JSON one for each value.
func typedForFile(ctx context.Context, src *source) (table.Reader, error) {
	toParquet := src.in.To.format() == "parquet"
	if !toParquet && (src.in.To.format() == "csv" || !src.readsFormat("csv")) {
		return src.rows, nil
	}
	columns, err := src.settle(ctx, nil)
	if err != nil {
		return nil, err
	}
	for i := range columns {
		if toParquet {
			columns[i].Type = parquetfile.Fit(columns[i].Type)
		}
	}
	return &converted{Reader: src.rows, columns: columns, convert: src.in.From.notation().Converter(columns)}, nil
}

func (p place) write(file io.Writer, rows table.Reader) error {
	buffered := bufio.NewWriterSize(file, 64<<10)
	w, finishers := io.Writer(buffered), []func() error{buffered.Flush}
	if p.gzipped() {
		zipper := gzip.NewWriter(w)
		w, finishers = zipper, append(finishers, zipper.Close)
	}
	if charset, _ := p.encoding(); charset != nil {
		encoder := transform.NewWriter(w, charset.NewEncoder())
		w, finishers = encoder, append(finishers, encoder.Close)
	}
	var err error
	switch format := p.format(); {
	case format == "parquet":
		err = parquetfile.Write(w, rows)
	case format == "jsonl":
		err = jsonlfile.Write(w, rows)
	case p.extension() == ".tsv":
		err = csvfile.Write(w, rows, cmp.Or(p.delimiter(), "\t"), p.NullText)
	default:
		err = csvfile.Write(w, rows, cmp.Or(p.delimiter(), ","), p.NullText)
	}
	for _, finish := range slices.Backward(finishers) {
		if failed := finish(); err == nil { // Each is finished; the first error is the cause of the rest.
			err = failed
		}
	}
	return err
}
