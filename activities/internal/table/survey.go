package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Survey reads every row, and gives each open column the type that holds all its values unchanged.
// A sample would not do: the one code that is not a number may be on the last line.
func (n Notation) Survey(rows Reader) ([]Column, error) {
	columns := slices.Clone(rows.Columns())
	tallies := make([]tally, len(columns))
	err := Each(rows, func(row []Value) error {
		for i, v := range row {
			if t := &tallies[i]; columns[i].Open && v.Kind != Null && !t.saw(Text) {
				t.add(v, n, rows)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, t := range tallies {
		if err := t.doubt(columns[i].Name); err != nil {
			return nil, err
		}
		if t.kinds != 0 {
			columns[i].Type = t.fittingType()
		} else if columns[i].Kind == Untyped {
			columns[i].Kind = Text
		}
		columns[i].Open = false
	}
	return columns, nil
}

// A tally is what has been seen of one column.
type tally struct {
	kinds                    uint32
	whole, places            int
	hasNumbers, beyondFloat  bool
	uneven, padded, infinite bool
	// ragged is uneven, with whole numbers left aside.
	ragged bool
	// marked and stray are the place and text of the first value such as 1,234, and such as N/A.
	marked, stray string
}

// strayAmongNumbers matches what stands for a missing number, numbers as accounts write them, and units.
var strayAmongNumbers = regexp.MustCompile(`^(?i:n/?a|nan|null|none|-?inf|-|\\N|#[a-z/0!?]+|[(\[].*[)\]]|[\d.,]+-|(−|%|-?\p{Sc})[\d.,]*)$`)

// doubt refuses to make text of a column that is meant as numbers, whose sums would then be wrong.
func (t *tally) doubt(column string) error {
	switch {
	case !t.only(Int, Decimal):
	case t.marked != "":
		return fmt.Errorf(`%s in column %q may be a number or text: set from.decimal to its decimal mark, "," or ".", or name the column under types as text`, t.marked, column)
	case t.stray != "" && t.hasNumbers:
		return fmt.Errorf("%s is not a plain number like the rest of column %q: set from.null_text if it stands for NULL, or name the column under types as text", t.stray, column)
	}
	return nil
}

func (t *tally) saw(kind Kind) bool { return t.kinds&(1<<kind) != 0 }

func (t *tally) only(kinds ...Kind) bool {
	rest := t.kinds
	for _, kind := range kinds {
		rest &^= 1 << kind
	}
	return rest == 0
}

func (t *tally) add(v Value, n Notation, rows Reader) {
	kind := v.Kind
	if kind == Untyped {
		// Neither an empty cell, quoted or not, nor spaces around a number or a date make its column text.
		if v.Text = strings.TrimSpace(v.Text); v.Text == "" {
			return
		}
		kind = t.addUntyped(v, n, rows)
	} else if kind.IsNumber() {
		number, finite := ParseNumber(v.Text)
		t.infinite = t.infinite || !finite
		t.measure(number)
	}
	t.kinds |= 1 << kind
}

func (t *tally) addUntyped(v Value, n Notation, rows Reader) Kind {
	if _, kind := n.time(v.Text); kind == Date || kind != Null && n.DateLayout != "" {
		return kind
	}
	number, ok := n.number(v)
	noteFirst := func(first *string) Kind {
		if *first == "" {
			*first = fmt.Sprintf("%s: %s", rows.Place(), v)
		}
		return Decimal
	}
	switch {
	case !ok && hasMarks(v.Text):
		return noteFirst(&t.marked)
	case !ok && strayAmongNumbers.MatchString(v.Text):
		return noteFirst(&t.stray)
	case !ok || number.CodeLike || strings.HasSuffix(v.Text, ".") || v.Text == "-0":
		return Text
	}
	t.measure(number)
	t.padded = t.padded || len(number.Fraction) > max(number.Places(), 1)
	if number.Fraction == "" && checkSize(number, Type{Kind: Int}) == nil {
		return Int
	}
	return Decimal
}

func (t *tally) measure(n Number) {
	t.beyondFloat = t.beyondFloat || !n.IsFloat()
	t.uneven = t.uneven || t.hasNumbers && len(n.Fraction) != t.places
	t.ragged = t.ragged || t.places > 0 && n.Fraction != "" && len(n.Fraction) != t.places
	t.whole, t.places, t.hasNumbers = max(t.whole, len(n.Whole)), max(t.places, len(n.Fraction)), true
}

func (t *tally) fittingType() Type {
	for _, kind := range []Kind{Bool, Int, Float, Date, JSON} {
		if t.only(kind) {
			return Type{Kind: kind}
		}
	}
	switch {
	case t.stray != "":
	case t.only(Int, Decimal, Float) && !t.infinite:
		places := Even
		if t.ragged && t.padded {
			places = Spelled
		} else if t.uneven && !t.padded {
			places = Uneven
		}
		return Type{Kind: Decimal, Precision: max(t.whole+t.places, 1), Scale: t.places, Places: places, Floatable: !t.beyondFloat}
	case t.only(Date, Timestamp):
		return Type{Kind: Timestamp, Scale: 6}
	case t.only(Instant):
		return Type{Kind: Instant, Scale: 6}
	case t.only(Binary):
		return Type{Kind: Binary}
	}
	return Type{Kind: Text}
}
