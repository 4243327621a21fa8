package dbtable

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rota/rota/activities/internal/table"
)

// A mysqlForm is how the values of one column are written in a line, and taken from it for an INSERT.
type mysqlForm struct {
	isBinary, isBits, isYear, isSingle bool
	// members is the definition of an ENUM or a SET.
	members string
	zone    *time.Location
}

func newMySQLForm(column table.Column, declared string, zone *time.Location) mysqlForm {
	form := mysqlForm{
		isBinary: column.Kind == table.Binary, isSingle: column.Kind == table.Float && column.Single,
		isBits: strings.HasPrefix(declared, "bit("), isYear: strings.HasPrefix(declared, "year"), zone: zone,
	}
	if strings.HasPrefix(declared, "enum(") || strings.HasPrefix(declared, "set(") {
		form.members = declared
	}
	return form
}

func (f *mysqlForm) append(line []byte, v table.Value) ([]byte, error) {
	switch {
	case v.Kind == table.Null:
	case f.isBinary: // LOAD DATA would read them as text.
		return hex.AppendEncode(line, []byte(v.Text)), nil
	case f.isYear && v.Text == "0":
		v.Text = "0000"
	case f.isYear && len(v.Text) <= 2:
		return nil, errors.New("would be given a century: write the year in full")
	case f.isBits:
		if _, err := strconv.ParseUint(v.Text, 10, 64); err != nil {
			return nil, errors.New("is not a whole number of at most 64 bits")
		}
	case f.isSingle: // The server reads a double first, and the shortest text of the greatest float is out of range.
		if single, err := strconv.ParseFloat(v.Text, 32); err == nil {
			return strconv.AppendFloat(line, single, 'g', -1, 64), nil
		}
	case f.members != "" && isPosition(v.Text, f.members):
		return nil, fmt.Errorf("is not in %s", f.members)
	case v.Kind == table.Bool && v.Text == "true":
		v.Text = "1"
	case v.Kind == table.Bool:
		v.Text = "0"
	case v.Kind == table.Instant:
		if at, kind := table.ParseTime(v.Text); kind != table.Null {
			v = table.TimeValue(at.In(f.zone), table.Timestamp)
		}
	}
	return appendField(line, v), nil
}

// isPosition reports whether MySQL would store the member at that position in place of the text.
func isPosition(text, enum string) bool {
	_, err := strconv.Atoi(strings.TrimSpace(text))
	return err == nil && !strings.Contains(enum, "'"+text+"'")
}

// decoder is the SQL that makes the value of a field, %s. It is empty if the column takes the field as it is.
func (f *mysqlForm) decoder() string {
	switch {
	case f.isBinary:
		return "UNHEX(%s)"
	case f.isBits: // BIT would take the bytes of the digits.
		return "CAST(%s AS UNSIGNED)"
	}
	return ""
}

// argument takes a field that append has written.
func (f *mysqlForm) argument(field string) any {
	switch {
	case field == nullField:
		return nil
	case f.isBinary:
		data, _ := hex.AppendDecode([]byte{}, []byte(field))
		return data
	case f.isBits:
		bits, _ := strconv.ParseUint(field, 10, 64)
		return bits
	case strings.IndexByte(field, '\\') >= 0:
		return unescaper.Replace(field)
	}
	return field
}
