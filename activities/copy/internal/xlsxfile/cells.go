package xlsxfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/internal/table"
)

// cells reads the rows that a sheet stores. excelize's own stream gives neither a cell's type nor its format,
// and takes damage for the end of the sheet; its other reader holds the whole sheet in memory.
type cells struct {
	scanner
	*outline
	shared  sharedStrings
	options *Options
	number  int64
	row     []table.Value
	// fault is that of the row's first bad cell.
	fault    error
	finished bool
	arena    table.Arena
}

// nextRow returns io.EOF after the last. A row ends with its last cell that holds anything.
func (c *cells) nextRow() (grid.Record, error) {
	for !c.finished {
		if err := c.inside(); err != nil {
			return grid.Record{}, err
		}
		if c.name == "row" && !c.isEnd {
			return c.readRow()
		}
		c.finished = (c.isEnd || c.isEmpty) && (c.name == "sheetData" || c.name == "worksheet" || c.name == "chartsheet" || c.name == "dialogsheet")
	}
	return grid.Record{}, io.EOF
}

func (c *cells) readRow() (grid.Record, error) {
	number := c.number + 1
	if given := c.find("r"); given != "" {
		number, _ = strconv.ParseInt(given, 10, 64)
	}
	if number <= c.number || number > excelize.TotalRows {
		return grid.Record{}, fmt.Errorf("%w: row %d follows row %d", errDamaged, number, c.number)
	}
	c.number, c.row, c.fault = number, c.row[:0], nil
	for column := 0; c.name != "row" || !c.isEnd && !c.isEmpty; {
		err := c.inside()
		if err == nil && c.name == "c" && !c.isEnd {
			column, err = c.readCell(column + 1)
		}
		if err != nil {
			return grid.Record{}, fmt.Errorf("row %d: %w", number, err)
		}
	}
	return grid.Record{Place: table.Row(number), Cells: c.row}, nil
}

// readCell returns the cell's column, from 1, which is the one given unless the cell names another.
func (c *cells) readCell(column int) (_ int, err error) {
	var kind, text string
	var style int
	for name, value := c.attribute(); name != ""; name, value = c.attribute() {
		switch name {
		case "r":
			column = columnOf(value)
		case "s":
			style, _ = strconv.Atoi(value)
		case "t":
			kind = value
		}
	}
	if column <= len(c.row) || column > excelize.MaxColumns {
		return 0, errDamaged
	}
	hasValue, hasFormula := false, false
	for c.name != "c" || !c.isEnd && !c.isEmpty {
		if err := c.inside(); err != nil {
			return 0, err
		}
		switch {
		case c.name == "v" && c.isEnd:
			text, hasValue = c.before, true
		case c.name == "f":
			hasFormula = true
		case c.name == "is":
			if text, err = c.richText(); err != nil {
				return 0, err
			}
			kind, hasValue = "inlineStr", true
		}
	}
	v, err := c.value(kind, text, style)
	if isText := kind == "str" || kind == "inlineStr"; hasFormula && !isText && text == "" {
		v, err = table.Value{Kind: table.Untyped, Text: "="}, errors.New("is a formula with no stored result: open the workbook and save it")
	} else if !hasValue {
		return column, nil
	}
	if errors.Is(err, errDamaged) {
		return 0, err
	} else if err != nil {
		c.fault = cmp.Or(c.fault, fmt.Errorf("cell %s %w", cellName(column, c.number), err))
	}
	if v.Kind != table.Null {
		for len(c.row) < column-1 {
			c.row = append(c.row, table.Value{})
		}
		c.row = append(c.row, v)
	}
	return column, nil
}

func columnOf(reference string) (column int) {
	for i := 0; i < len(reference) && reference[i] >= 'A' && column <= excelize.MaxColumns; i++ {
		column = 26*column + int(reference[i]&^0x20-'A') + 1
	}
	return column
}

func cellName(column int, row int64) string {
	name, _ := excelize.CoordinatesToCellName(column, int(row))
	return name
}

// value returns the text of a bad cell with its error.
func (c *cells) value(kind, text string, style int) (v table.Value, err error) {
	switch kind {
	case "inlineStr":
		return c.text(text), nil
	case "str":
		text, err = unescape(text)
		return c.text(text), err
	}
	if text = strings.TrimSpace(text); text == "" {
		return v, nil
	}
	switch kind {
	case "s":
		i, err := strconv.Atoi(text)
		if err != nil || i < 0 || i >= len(c.shared.ends) {
			return v, errDamaged
		}
		return c.text(c.shared.at(i)), nil
	case "b":
		return table.Value{Kind: table.Bool, Text: strconv.FormatBool(text == "1" || text == "true")}, nil
	case "e":
		if text == c.options.NullText || c.options.ErrorsAsNull {
			return v, nil
		}
		return c.text(text), fmt.Errorf("holds the error %s: mend it, or set from.errors_as_null: true", text)
	case "d":
		at, kind := table.ParseTime(text)
		if kind == table.Null {
			return c.text(text), nil
		} else if c.format(style) == date && at.Unix()%(millisPerDay/1000) == 0 {
			kind = table.Date
		}
		return c.arena.Time(at, kind), nil
	}
	if format := c.format(style); format != plain {
		v, err = moment(text, format, c.from1904, &c.arena)
	} else {
		v, err = number(text, &c.arena)
	}
	if err != nil && text == c.options.NullText {
		return table.Value{}, nil
	} else if err != nil {
		return c.text(text), fmt.Errorf("(%s) %w", c.text(text), err)
	}
	return v, nil
}

// text keeps an empty string apart from an empty cell.
func (c *cells) text(text string) table.Value {
	if text == "" {
		return table.Value{Kind: table.Text}
	}
	return table.Value{Kind: table.Untyped, Text: text}
}

func (c *cells) format(style int) numberFormat {
	if style < 0 || style >= len(c.formats) {
		return plain
	}
	return c.formats[style]
}
