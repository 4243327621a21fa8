package copystep

import (
	"errors"
	"io"

	"github.com/rota/rota/activities/copy/internal/archive"
	"github.com/rota/rota/activities/copy/internal/csvfile"
	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/copy/internal/jsonfile"
	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/copy/internal/parquetfile"
	"github.com/rota/rota/activities/copy/internal/xlsxfile"
	"github.com/rota/rota/activities/internal/table"
)

// A layout is what one look at a file has found, which serves every pass over its rows.
type layout struct {
	format  string
	columns []table.Column
	open    func(archive.File) (table.Reader, io.Closer, error)
}

func (s *source) inspect(file archive.File, limit *archive.Limit) (found layout, err error) {
	from := s.in.From.named(file.Name)
	cells := grid.Options{NullText: from.NullText, HeaderLine: from.HeaderLine, FooterLines: from.FooterLines, Columns: from.Columns, KeepBlankRows: from.KeepBlankRows}
	switch format := from.format(); format {
	case "csv":
		found, err = inspectText(file, from, csvfile.Inspect, csvfile.Options{Options: cells, Delimiter: from.delimiter(), Quote: quotes[from.Quote]})
	case "json", "jsonl":
		// Types found for one file hold only if no other comes with it, and no row is left out.
		survey := s.in.To.format() == "parquet" && s.in.Types == nil && s.in.Rejects == nil && len(s.files.found) == 1 && !s.in.From.named(s.files.found[0].Path).isZip()
		found, err = inspectText(file, from, jsonfile.Inspect, jsonfile.Options{Lines: format == "jsonl", RowsKey: from.RowsKey, Survey: survey})
	case "xlsx":
		found, err = s.inspectWorkbook(file, xlsxfile.Options{Options: cells, Sheet: from.Sheet, MergedCells: from.MergedCells, ErrorsAsNull: from.ErrorsAsNull, Admit: limit.Admit})
	default:
		found, err = inspectParquet(file)
	}
	found.format = from.format()
	return found, err
}

// readsFormat reports whether any of the files, or of those in them, is of a format.
func (s *source) readsFormat(format string) bool {
	for _, found := range s.layouts {
		if found.format == format {
			return true
		}
	}
	return false
}

type textLayout interface {
	Columns() []table.Column
	Rows(lines.Text) table.Reader
}

func inspectText[L textLayout, O any](file archive.File, from origin, inspect func(lines.Text, O) (L, error), options O) (layout, error) {
	charset, _ := from.encoding() // Validate has passed it.
	content, err := file.Open()
	if err != nil {
		return layout{}, err
	}
	defer content.Close()
	found, err := inspect(lines.Decode(content, charset), options)
	if err != nil {
		return layout{}, err
	}
	return layout{columns: found.Columns(), open: func(file archive.File) (table.Reader, io.Closer, error) {
		content, err := file.Open()
		if err != nil {
			return nil, nil, err
		}
		return found.Rows(lines.Decode(content, charset)), content, nil
	}}, nil
}

func (s *source) inspectWorkbook(file archive.File, options xlsxfile.Options) (layout, error) {
	content, scratch, err := seekable(file)
	if err != nil {
		return layout{}, err
	}
	defer scratch.Close()
	found, err := xlsxfile.Inspect(content, options)
	if err != nil {
		return layout{}, err
	}
	sheet, all := found.Sheets()
	s.step.Log.Info("reading a sheet", "workbook", file.Name, "sheet", sheet, "of", all)
	return layout{columns: found.Columns(), open: fromSeekable(found.Rows)}, nil
}

func inspectParquet(file archive.File) (layout, error) {
	open := fromSeekable(func(content *io.SectionReader) (table.Reader, error) { return parquetfile.NewReader(content) })
	rows, scratch, err := open(file)
	if err != nil {
		return layout{}, err
	}
	return layout{columns: rows.Columns(), open: open}, scratch.Close()
}

func fromSeekable(read func(*io.SectionReader) (table.Reader, error)) func(archive.File) (table.Reader, io.Closer, error) {
	return func(file archive.File) (table.Reader, io.Closer, error) {
		content, scratch, err := seekable(file)
		if err != nil {
			return nil, nil, err
		}
		rows, err := read(content)
		if err != nil {
			return nil, nil, errors.Join(err, scratch.Close())
		}
		return rows, scratch, nil
	}
}

// seekable unpacks to a scratch file for the formats that are read from their end.
func seekable(file archive.File) (*io.SectionReader, io.Closer, error) {
	if file.Plain != nil {
		return file.Plain, io.NopCloser(nil), nil
	}
	content, err := file.Open()
	if err != nil {
		return nil, nil, err
	}
	defer content.Close()
	scratch, err := newScratchFile()
	if err != nil {
		return nil, nil, err
	}
	size, err := io.Copy(scratch, content)
	if err != nil {
		return nil, nil, errors.Join(err, scratch.Close())
	}
	return io.NewSectionReader(scratch, 0, size), scratch, nil
}
