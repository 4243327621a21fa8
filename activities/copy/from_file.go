package copystep

import (
	"compress/gzip"
	"context"
	"io"

	"github.com/rota/rota/activities/copy/internal/csvfile"
	"github.com/rota/rota/activities/copy/internal/jsonlfile"
	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/copy/internal/parquetfile"
	"github.com/rota/rota/activities/internal/table"
)

// parse reads a file from its start. Its name tells the format, unless the input does.
func (s *source) parse(ctx context.Context, name string, content *io.SectionReader) (rows table.Reader, done func(), err error) {
	from, done := s.in.From.named(name), func() {}
	unzipped := func() (io.Reader, error) {
		start := cancellable{ctx, io.NewSectionReader(content, 0, content.Size())}
		if from.gzipped() {
			return gzip.NewReader(start)
		}
		return start, nil
	}
	text, err := unzipped()
	if err != nil {
		return nil, nil, err
	}
	charset, _ := from.encoding() // Validate has passed it.
	switch format := from.format(); {
	case format == "parquet" && from.gzipped():
		return parseSpooledParquet(text)
	case format == "parquet":
		rows, err = parquetfile.NewReader(content, content.Size())
	case format == "jsonl":
		keys, err := jsonlfile.Keys(lines.NewReader(text, charset))
		if err == nil {
			text, err = unzipped()
		}
		if err != nil {
			return nil, nil, err
		}
		rows = jsonlfile.NewReader(lines.NewReader(text, charset), keys)
	default:
		rows, err = csvfile.NewReader(lines.NewReader(text, charset), csvfile.Options{
			Delimiter: from.delimiter(), Quote: quotes[from.Quote], NullText: from.NullText,
			HeaderLine: from.HeaderLine, FooterLines: from.FooterLines, Columns: from.Columns, KeepBlankRows: from.KeepBlankRows,
		})
	}
	return rows, done, err
}

// parseSpooledParquet goes through a file, as Parquet is read from its end.
func parseSpooledParquet(content io.Reader) (rows table.Reader, done func(), err error) {
	file, err := newScratchFile()
	if err != nil {
		return nil, nil, err
	}
	size, err := io.Copy(file, content)
	if err == nil {
		rows, err = parquetfile.NewReader(file, size)
	}
	if err != nil {
		file.Close()
	}
	return rows, func() { file.Close() }, err
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
