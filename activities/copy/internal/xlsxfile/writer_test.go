package xlsxfile

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/rota/rota/activities/internal/table"
)

// repeated gives one value so many times.
type repeated struct {
	value       table.Value
	count, last int64
}

func (r *repeated) Columns() []table.Column { return []table.Column{{Name: "v"}} }

func (r *repeated) Place() table.Place { return table.Row(r.count) }

func (r *repeated) Read() ([]table.Value, error) {
	if r.count++; r.count > r.last {
		return nil, io.EOF
	}
	return []table.Value{r.value}, nil
}

func TestWhatIsWrittenIsReadBackOrWarnedOf(t *testing.T) {
	for _, c := range []struct {
		kind        table.Kind
		text, shown string
		warning     string
	}{
		{kind: table.Untyped, text: "=1+1"},
		{kind: table.Untyped, text: " 007\r\n<&> _x0041_ 😀"},
		{kind: table.Int, text: "123456789012345"},
		{kind: table.Decimal, text: "-19.95"},
		{kind: table.Float, text: "1e-300", shown: "1E-300"},
		{kind: table.Bool, text: "true", shown: "TRUE"},
		{kind: table.Date, text: "2027-01-31"},
		{kind: table.Timestamp, text: "9999-12-31 23:59:58.123", shown: "9999-12-31 23:59:58"},
		{kind: table.Clock, text: "09:00:01"},
		{kind: table.Int, text: "1234567890123456", warning: "15 digits"},
		{kind: table.Float, text: "NaN", warning: "not finite"},
		{kind: table.Date, text: "1899-12-31", warning: "written as text"},
		{kind: table.Clock, text: "100:00:00", warning: "written as text"},
	} {
		var file bytes.Buffer
		var warnings []string
		value := table.Value{Kind: c.kind, Text: c.text}
		require.NoError(t, Write(&file, &repeated{value: value, last: 2}, "Out", func(_, message string) { warnings = append(warnings, message) }))
		if c.warning != "" {
			value.Kind = table.Untyped
			require.Len(t, warnings, 1, c.text)
			assert.Contains(t, warnings[0], c.warning)
		} else {
			assert.Empty(t, warnings, c.text)
		}
		rows, err := open(file.Bytes(), Options{})
		require.NoError(t, err)
		row, err := rows.Read()
		require.NoError(t, err)
		assert.Equal(t, value, row[0])

		book, err := excelize.OpenReader(&file)
		require.NoError(t, err)
		shown, _ := book.GetCellValue("Out", "A2")
		formula, _ := book.GetCellFormula("Out", "A2")
		assert.Equal(t, map[bool]string{true: c.text, false: c.shown}[c.shown == ""], shown)
		assert.Empty(t, formula)
		require.NoError(t, book.Close())
	}
}

func TestWhatExcelRoundsIsWarnedOf(t *testing.T) {
	for value, want := range map[table.Value]string{
		{Kind: table.Float, Text: "59.699999999999996"}:            "59.7",
		{Kind: table.Instant, Text: "2027-01-31T09:00:00.123456Z"}: `"2027-01-31 09:00:00.123"`,
	} {
		var file bytes.Buffer
		var warning string
		require.NoError(t, Write(&file, &repeated{value: value, last: 1}, "", func(_, message string) { warning = message }))
		assert.Contains(t, warning, "to keep every digit")
		got, err := read(file.Bytes(), Options{})
		require.NoError(t, err)
		assert.Equal(t, `{"v":`+want+"}", got)
	}
}

func TestExcelsLimitsAreErrors(t *testing.T) {
	for fault, rows := range map[string]*repeated{
		"row 1048576: a sheet holds at most 1048575 rows": {last: excelize.TotalRows},
		"32,767 characters": {value: table.Value{Kind: table.Text, Text: strings.Repeat("😀", 16384)}, last: 1},
		"U+0001":            {value: table.Value{Kind: table.Text, Text: "a\x01"}, last: 1},
	} {
		assert.ErrorContains(t, Write(io.Discard, rows, "", nil), fault)
	}
}
