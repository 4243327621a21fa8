package copystep

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"os"

	"github.com/rota/rota/activities/internal/table"
)

// newScratchFile returns a file with no name, which is gone once it is closed or the worker dies.
func newScratchFile() (*os.File, error) {
	file, err := os.CreateTemp("", "rota-copy-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func fromStart(file *os.File) io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }

// spool writes rows to a file, each value as its kind, length and text, and returns a way to read them again.
func spool(file *os.File, rows table.Reader) (replay func() (table.Reader, error), err error) {
	w := bufio.NewWriter(file)
	err = table.Each(rows, func(row []table.Value) error {
		record := w.AvailableBuffer()
		for _, v := range row {
			record = append(binary.AppendUvarint(append(record, byte(v.Kind)), uint64(len(v.Text))), v.Text...)
		}
		_, err := w.Write(record)
		return err
	})
	if err != nil {
		return nil, err
	}
	columns := rows.Columns()
	return func() (table.Reader, error) {
		return &spooled{from: bufio.NewReader(fromStart(file)), columns: columns, row: make([]table.Value, len(columns))}, nil
	}, w.Flush()
}

type spooled struct {
	from    *bufio.Reader
	columns []table.Column
	row     []table.Value
	count   int64
}

func (s *spooled) Columns() []table.Column { return s.columns }

func (s *spooled) Place() table.Place { return table.Row(s.count) }

func (s *spooled) Read() ([]table.Value, error) {
	for i := range s.row {
		kind, err := s.from.ReadByte()
		if err != nil {
			return nil, err
		}
		length, err := binary.ReadUvarint(s.from)
		if err != nil {
			return nil, err
		}
		text := make([]byte, length)
		if _, err := io.ReadFull(s.from, text); err != nil {
			return nil, err
		}
		s.row[i] = table.Value{Kind: table.Kind(kind), Text: string(text)}
	}
	s.count++
	return s.row, nil
}
