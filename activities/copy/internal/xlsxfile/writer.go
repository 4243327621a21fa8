package xlsxfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"

	"github.com/rota/rota/activities/internal/table"
)

// Fit returns the type as which a column is stored.
func Fit(t table.Type) table.Type {
	if t.Places == table.Spelled {
		return table.Type{Kind: table.Text}
	}
	return t
}

// CheckSheetName refuses a name that Excel would.
func CheckSheetName(name string) error {
	if name == "" {
		return nil
	}
	file := excelize.NewFile()
	defer file.Close()
	return file.SetSheetName(file.GetSheetName(0), name)
}

type writer struct {
	file    *excelize.File
	columns []table.Column
	// styles has those made so far, by their number format.
	styles map[string]int
	// warn is called once for each column and message.
	warn   func(column, message string)
	warned map[[2]string]bool
}

// Write writes a header and the rows on one sheet. It warns of a value that Excel has no cell of its type for.
func Write(to io.Writer, rows table.Reader, sheet string, warn func(column, message string)) error {
	w := writer{file: excelize.NewFile(), columns: rows.Columns(), styles: map[string]int{}, warn: warn, warned: map[[2]string]bool{}}
	defer w.file.Close()
	if len(w.columns) > excelize.MaxColumns {
		return fmt.Errorf("a sheet has at most %d columns", excelize.MaxColumns)
	}
	stream, err := w.begin(cmp.Or(sheet, "Sheet1"))
	if err != nil {
		return err
	}
	number, cells, boxed := 0, make([]excelize.Cell, len(w.columns)), make([]any, len(w.columns))
	writeRow := func(row []table.Value) (err error) {
		if number++; number > excelize.TotalRows {
			return fmt.Errorf("a sheet holds at most %d rows below its header: write CSV or Parquet, or select fewer", excelize.TotalRows-1)
		}
		for i, v := range row {
			if boxed[i] = nil; v.Kind == table.Null {
				continue
			}
			if cells[i], err = w.cell(v, i); err != nil {
				return fmt.Errorf("column %q: %s %w", w.columns[i].Name, v, err)
			}
			boxed[i] = &cells[i]
		}
		return stream.SetRow("A"+strconv.Itoa(number), boxed)
	}
	var header []table.Value
	for _, column := range w.columns {
		header = append(header, table.Value{Kind: table.Text, Text: column.Name})
	}
	if err := writeRow(header); err != nil {
		return err
	}
	if err := table.Each(rows, writeRow); err != nil {
		return err
	}
	if err := stream.Flush(); err != nil {
		return err
	}
	// The library would hold the whole zip file in memory.
	return w.file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(to) }).Write(io.Discard)
}

func (w *writer) begin(sheet string) (*excelize.StreamWriter, error) {
	if err := w.file.SetSheetName(w.file.GetSheetName(0), sheet); err != nil {
		return nil, err
	}
	stream, err := w.file.NewStreamWriter(sheet)
	if err != nil {
		return nil, err
	}
	for i, column := range w.columns { // A date or number that is too wide for its column shows as ####.
		width := max(14, min(utf8.RuneCountInString(column.Name)+2, 40))
		if column.Kind != table.Date && column.Kind != table.Bool {
			width = max(width, 20)
		}
		if err := stream.SetColWidth(i+1, i+1, float64(width)); err != nil {
			return nil, err
		}
	}
	return stream, nil
}

func (w *writer) styled(value any, format string) (cell excelize.Cell, err error) {
	id, ok := w.styles[format]
	if !ok {
		id, err = w.file.NewStyle(&excelize.Style{CustomNumFmt: new(format)})
		w.styles[format] = id
	}
	return excelize.Cell{Value: value, StyleID: id}, err
}

func (w *writer) warnOnce(column int, message string) {
	if key := [2]string{w.columns[column].Name, message}; !w.warned[key] {
		w.warned[key] = true
		w.warn(key[0], message)
	}
}

func (w *writer) cell(v table.Value, column int) (excelize.Cell, error) {
	switch v.Kind {
	case table.Bool:
		return excelize.Cell{Value: v.Text == "true"}, nil
	case table.Int, table.Decimal, table.Float:
		n, ok := table.ParseNumber(v.Text)
		f, err := strconv.ParseFloat(v.Text, 64)
		if !ok || err != nil || v.Kind != table.Float && !fitsCell(n) {
			w.warnOnce(column, "a number that has more than Excel's 15 digits, or is not finite, is written as text")
			break
		}
		if v.Kind == table.Float && !fitsCell(n) {
			f = toCellDigits(f)
			w.warnOnce(column, "a float is rounded to Excel's 15 digits; to keep every digit, name the column under types as text")
		}
		switch t := w.columns[column].Type; {
		case v.Kind == table.Int: // Else 123456789012 shows as 1.23457E+11.
			return w.styled(f, "0")
		case v.Kind == table.Decimal && t.Places != table.Uneven && 0 < t.Scale && t.Scale < len(places)-1:
			return w.styled(f, places[:2+t.Scale])
		}
		return excelize.Cell{Value: f}, nil
	case table.Date, table.Timestamp, table.Instant, table.Clock:
		if days, ok := w.serial(v, column); ok {
			return w.styled(days, timeFormats[v.Kind])
		}
		w.warnOnce(column, "a date or time that Excel has no cell for, such as one before March 1900, is written as text")
	}
	text := v.Printable()
	if err := checkText(text); err != nil {
		return excelize.Cell{}, err
	}
	return w.styled(text, "@") // With this format it stays text even if someone edits it.
}

const places = "0.000000000000000"

var timeFormats = [...]string{table.Date: "yyyy-mm-dd", table.Clock: "hh:mm:ss", table.Timestamp: "yyyy-mm-dd hh:mm:ss", table.Instant: "yyyy-mm-dd hh:mm:ss"}

func fitsCell(n table.Number) bool {
	return len(n.Whole)+len(n.Fraction) <= table.FloatDigits || len(strings.Trim(n.Whole+n.Fraction, "0")) <= table.FloatDigits && n.IsFloat()
}

// toCellDigits rounds to the digits after which the library would cut a number off.
func toCellDigits(f float64) float64 {
	if rounded, err := strconv.ParseFloat(strconv.FormatFloat(f, 'e', table.FloatDigits-1, 64), 64); err == nil {
		return rounded
	}
	return f
}

// serial counts days as Excel does. A time with a zone is in UTC.
func (w *writer) serial(v table.Value, column int) (days float64, ok bool) {
	text, epoch := v.Text, int64(unixDay)
	if v.Kind == table.Clock {
		text, epoch = "1970-01-01 "+text, 0
	}
	at, kind := table.ParseTime(text)
	if kind == table.Null || v.Kind == table.Clock && kind != table.Timestamp {
		return 0, false
	}
	if at.Nanosecond()%int(time.Millisecond) != 0 {
		w.warnOnce(column, "Excel keeps times only to the millisecond; to keep every digit, name the column under types as text")
	}
	millis := at.UnixMilli() + epoch*millisPerDay
	return toCellDigits(float64(millis) / millisPerDay), v.Kind == table.Clock || millis >= (leapDay+1)*millisPerDay
}

// checkText refuses what the library would cut short or replace without a word.
func checkText(text string) error {
	length := 0
	for _, r := range text {
		if r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff {
			return fmt.Errorf("holds the character %U, which cannot be written to a sheet", r)
		}
		length += utf16.RuneLen(r)
	}
	if length > excelize.TotalCellChars {
		return errors.New("is longer than the 32,767 characters of a cell")
	}
	return nil
}
