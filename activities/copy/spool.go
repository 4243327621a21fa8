package copystep

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"slices"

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

// A spooler is a Reader that keeps what it reads in a file: each row as its size, and then each value's kind, length and text.
type spooler struct {
	table.Reader
	file   *os.File
	to     *bufio.Writer
	record []byte
}

const spoolBuffer = 256 << 10

func newSpooler(file *os.File, rows table.Reader) *spooler {
	return &spooler{Reader: rows, file: file, to: bufio.NewWriterSize(file, spoolBuffer)}
}

func (s *spooler) Read() ([]table.Value, error) {
	row, err := s.Reader.Read()
	if errors.Is(err, io.EOF) {
		return nil, cmp.Or(s.to.Flush(), err)
	} else if err != nil {
		return nil, err
	}
	s.record = s.record[:0]
	for _, v := range row {
		s.record = append(binary.AppendUvarint(append(s.record, byte(v.Kind)), uint64(len(v.Text))), v.Text...)
	}
	_, _ = s.to.Write(binary.AppendUvarint(s.to.AvailableBuffer(), uint64(len(s.record)))) // The next reports its error.
	_, err = s.to.Write(s.record)
	return row, err
}

// replay reads the rows again, once all have been read.
func (s *spooler) replay() table.Reader {
	return &spooled{from: bufio.NewReaderSize(fromStart(s.file), spoolBuffer), columns: s.Columns(), row: make([]table.Value, len(s.Columns()))}
}

type spooled struct {
	from    *bufio.Reader
	columns []table.Column
	row     []table.Value
	count   int64
	record  []byte
	arena   table.Arena
}

func (s *spooled) Columns() []table.Column { return s.columns }

func (s *spooled) Place() table.Place { return table.Row(s.count) }

func (s *spooled) Read() ([]table.Value, error) {
	size, err := binary.ReadUvarint(s.from)
	if err != nil {
		return nil, err
	}
	s.record = slices.Grow(s.record[:0], int(size))[:size]
	if _, err := io.ReadFull(s.from, s.record); err != nil {
		return nil, err
	}
	text, at := s.arena.Text(s.record), 0
	for i := range s.row {
		length, width := binary.Uvarint(s.record[at+1:])
		start := at + 1 + width
		s.row[i], at = table.Value{Kind: table.Kind(text[at]), Text: text[start : start+int(length)]}, start+int(length)
	}
	s.count++
	return s.row, nil
}
