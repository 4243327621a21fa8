package copystep

import (
	"compress/gzip"
	"context"
	"io"
	"os"

	"github.com/rota/rota/activities/copy/internal/csvfile"
	"github.com/rota/rota/activities/copy/internal/jsonlfile"
	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/copy/internal/parquetfile"
	"github.com/rota/rota/activities/internal/table"
)

// openFile returns a way to read the file from its start. It stays open, so that every pass sees the same one.
func (s *source) openFile(ctx context.Context) (restart func() (table.Reader, error), err error) {
	from := s.in.From
	if err := s.step.CheckFresh(from.File); err != nil {
		return nil, err
	}
	file, err := os.Open(s.step.Path(from.File))
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() { file.Close() })
	content := func() (io.Reader, error) {
		if from.gzipped() {
			return gzip.NewReader(cancellable{ctx, fromStart(file)})
		}
		return cancellable{ctx, fromStart(file)}, nil
	}
	if from.format() == "parquet" {
		return s.openParquet(file, content)
	}
	var keys []string
	charset, _ := from.encoding() // Validate has passed it.
	if from.format() == "jsonl" {
		text, err := content()
		if err != nil {
			return nil, err
		}
		if keys, err = jsonlfile.Keys(lines.NewReader(text, charset)); err != nil {
			return nil, err
		}
	}
	return func() (table.Reader, error) {
		text, err := content()
		if err != nil {
			return nil, err
		}
		if from.format() == "jsonl" {
			return jsonlfile.NewReader(lines.NewReader(text, charset), keys), nil
		}
		return csvfile.NewReader(lines.NewReader(text, charset), csvfile.Options{
			Delimiter: from.delimiter(), Quote: quotes[from.Quote], NullText: from.NullText,
			HeaderLine: from.HeaderLine, FooterLines: from.FooterLines, Columns: from.Columns, KeepBlankRows: from.KeepBlankRows,
		})
	}, nil
}

func (s *source) openParquet(file *os.File, content func() (io.Reader, error)) (restart func() (table.Reader, error), err error) {
	if s.in.From.gzipped() { // Parquet is read from its end.
		unzipped, err := content()
		if err != nil {
			return nil, err
		}
		if file, err = newScratchFile(); err != nil {
			return nil, err
		}
		s.closers = append(s.closers, func() { file.Close() })
		if _, err := io.Copy(file, unzipped); err != nil {
			return nil, err
		}
	}
	info, err := file.Stat()
	return func() (table.Reader, error) { return parquetfile.NewReader(file, info.Size()) }, err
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
