// Package table is the form in which rows pass between databases and files.
// A value is held as text, which no step on the way can round.
package table

import (
	"encoding/hex"
	"fmt"

	"github.com/rota/rota/internal/text/excerpt"
)

// Kind says what a value's text means, or what a column holds.
type Kind uint8

// The kinds, and the text of each.
const (
	Null      Kind = iota
	Untyped        // A CSV field, or a column that takes any value as it is.
	Text           // UTF-8.
	Bool           // true or false.
	Int            // Within 64 bits.
	Decimal        // Any number of digits.
	Float          // The shortest text that gives the same binary number; or NaN, Infinity, -Infinity.
	Date           // 2027-01-31
	Clock          // 09:00:00.5
	Timestamp      // 2027-01-31 09:00:00.5
	Instant        // 2027-01-31T09:00:00.5Z
	Binary         // The bytes themselves.
	JSON           // A document.

	// Only a value has one of these. It is Untyped, and the rest of its file shows which decimal mark it has if it is a number.
	UntypedPoint
	UntypedComma
)

func (k Kind) isUntyped() bool { return k == Untyped || k >= UntypedPoint }

// IsNumber reports whether the kind is Int, Decimal or Float.
func (k Kind) IsNumber() bool { return k == Int || k == Decimal || k == Float }

// Value is one cell. The zero Value is NULL.
type Value struct {
	Kind Kind
	Text string
}

// Printable is the value's text, with bytes written as \x and hexadecimal digits.
func (v Value) Printable() string {
	if v.Kind == Binary {
		return `\x` + hex.EncodeToString([]byte(v.Text))
	}
	return v.Text
}

// String is the value as a message shows it.
func (v Value) String() string {
	text := excerpt.Of(v.Printable(), 80)
	switch {
	case v.Kind == Null:
		return "NULL"
	case v.Kind == Bool || v.Kind.IsNumber():
		return text
	}
	return fmt.Sprintf("%q", text)
}

// Type is what a column can hold.
type Type struct {
	Kind Kind
	// Precision is the digits of a number, or the characters of a text. 0 is no limit.
	Precision int
	// Scale is the digits after the point, of a number that has a Precision, or of a time's seconds.
	Scale int
	// Single marks a Float of 32 bits, or an Instant that has the range of MySQL's TIMESTAMP.
	Single bool
	// Money marks PostgreSQL's money, which is Text with a currency's sign, and has a Scale.
	Money bool
	// Places is Declared, unless a Decimal's size was measured on its values.
	Places Places
	// Floatable marks a measured Decimal of which every value IsFloat.
	Floatable bool
	// AnyForm marks SQLite's timestamps, which have no one form. Values keep their own, unless a date_format says how to read them.
	AnyForm bool
	// Native is the type as the source's database spells it, such as uuid or int[]. It is empty for a file.
	Native string
}

// Places says how the decimals of a column are written.
type Places uint8

// The ways.
const (
	Declared Places = iota
	Even            // All have as many places, 1.50 and 2.25, or are whole amounts beside such as 1.50.
	Uneven          // 1.5, 2.25.
	Spelled         // Uneven, with zeros that may matter: 1.1 and 1.10 could be versions.
)

// Column is a name and a type.
type Column struct {
	Name string
	Type
	// Open marks a type that only the values can settle. Type then serves if all are NULL.
	Open bool
	// Local marks a Timestamp that is not known to be in UTC.
	Local bool
	// OfSheet marks a column of a spreadsheet, whose Untyped values are text unless numbers or dates stand beside them.
	OfSheet bool
	// Warning is Survey's, for a column that it makes text although it looks like numbers or dates.
	Warning string
	// KeyPosition is the column's position in its table's primary key, from 1. It is 0 outside the key.
	KeyPosition int
}
