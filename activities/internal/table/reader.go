package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Reader streams rows.
type Reader interface {
	Columns() []Column
	// Read returns io.EOF after the last row. The slice is valid until the next call, and the texts in it for good.
	// After a *BadRow, and no other error, it may be called again.
	Read() ([]Value, error)
	// Place is that of the row last read, or last refused.
	Place() Place
}

// Place is where a row is in its source.
type Place struct {
	// File is empty unless the source is several files.
	File string
	// Number counts from 1: lines if IsLine, and otherwise rows.
	Number int64
	IsLine bool
}

// Line is the place of a row that begins on a line.
func Line(number int) Place { return Place{Number: int64(number), IsLine: true} }

// Row is the place of a row in a source that has no lines.
func Row(number int64) Place { return Place{Number: number} }

// String is such as "line 7", or "a.csv: row 7".
func (p Place) String() string {
	text := fmt.Sprintf("row %d", p.Number)
	if p.IsLine {
		text = fmt.Sprintf("line %d", p.Number)
	}
	if p.File != "" {
		return p.File + ": " + text
	}
	return text
}

// BadRow is the error of a row that can be left out, with no doubt about those that follow.
type BadRow struct {
	Place Place
	// Values is the row as it was read. If it could not be split into the columns, Text has it instead.
	Values []Value
	Text   string
	// Err is the whole message, which starts with the place.
	Err error
}

// Refuse is the error of a row that holds a bad value.
func Refuse(place Place, row []Value, cause error) *BadRow {
	return &BadRow{Place: place, Values: slices.Clone(row), Err: fmt.Errorf("%s: %w", place, cause)}
}

func (b *BadRow) Error() string { return b.Err.Error() }

func (b *BadRow) Unwrap() error { return b.Err }

// Cause is the message without the place.
func (b *BadRow) Cause() string {
	inFile := Place{Number: b.Place.Number, IsLine: b.Place.IsLine}
	return strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(b.Error(), b.Place.File+": "), inFile.String()), ": ")
}

// IsBadRow reports whether reading may go on after an error.
func IsBadRow(err error) bool {
	_, ok := errors.AsType[*BadRow](err)
	return ok
}

// Each calls visit for every row that is left, and puts the row's place in front of its error.
func Each(rows Reader, visit func([]Value) error) error {
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return fmt.Errorf("%s: %w", rows.Place(), err)
		}
	}
}
