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
	s := n.Surveyor(rows)
	err := Each(rows, func(row []Value) error {
		s.Add(row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.Columns()
}

// Surveyor is a Survey of rows that the caller reads. Their columns may grow in number.
type Surveyor struct {
	notation Notation
	rows     Reader
	tallies  []tally
}

// Surveyor starts a survey.
func (n Notation) Surveyor(rows Reader) *Surveyor { return &Surveyor{notation: n, rows: rows} }

// Add takes the row last read.
func (s *Surveyor) Add(row []Value) {
	for len(s.tallies) < len(row) {
		s.tallies = append(s.tallies, tally{isOpen: s.rows.Columns()[len(s.tallies)].Open})
	}
	for i, v := range row {
		t := &s.tallies[i]
		if !t.isOpen || v.Kind == Null {
			continue
		}
		if t.looks.count < lookedAt {
			t.looks.add(v, s.rows)
		}
		if !t.saw(Text) && !t.addPlain(v, &s.notation) {
			if t.add(v, s.notation, s.rows); t.saw(Text) {
				noteFirst(&t.looks.cause, v, s.rows)
			}
		}
	}
}

// Columns ends the survey.
func (s *Surveyor) Columns() ([]Column, error) {
	columns := slices.Clone(s.rows.Columns())
	s.Add(make([]Value, len(columns)))
	for i, t := range s.tallies {
		if columns[i].OfSheet {
			t.asSheet(s.notation)
		}
		if err := t.doubt(columns[i].Name); err != nil {
			return nil, err
		}
		if t.kinds != 0 {
			columns[i].Type = t.fittingType()
		} else if columns[i].Kind == Untyped {
			columns[i].Kind = Text
		}
		if columns[i].Open && columns[i].Kind == Text {
			columns[i].Warning = t.looks.warning(columns[i].OfSheet)
		}
		columns[i].Open = false
	}
	return columns, nil
}

// A tally is what has been seen of one column.
type tally struct {
	isOpen                   bool
	kinds                    uint32
	whole, places            int
	hasNumbers, beyondFloat  bool
	uneven, padded, infinite bool
	// ragged is uneven, with whole numbers left aside.
	ragged bool
	// typed is set by a value that has a kind of its own, and hasNanos by a time finer than a microsecond.
	typed, hasNanos bool
	// marked and stray are the place and text of the first value such as 1,234, and such as N/A.
	marked, stray string
	looks         looks
}

// strayAmongNumbers matches what stands for a missing number, numbers as accounts write them, and units.
var strayAmongNumbers = regexp.MustCompile(`^(?i:n/?a|nan|null|none|-?inf|-|\\N|#[a-z/0!?]+|[(\[].*[)\]]|[\d.,]+-|[０-９．，－]+|(−|%|-?\p{Sc})[\d.,]*)$`)

// IsStray reports whether a text is such as N/A or (5.25), which people put among numbers.
func IsStray(text string) bool { return strayAmongNumbers.MatchString(text) }

// asSheet keeps a column of text cells as text, unless an option says how to read it. All of a sheet's numbers are floats.
func (t *tally) asSheet(n Notation) {
	asked := n.DecimalMark != "" && t.only(Int, Decimal) || n.DateLayout != "" && t.only(Date, Timestamp, Instant)
	switch {
	case t.kinds != 0 && !t.typed && !asked:
		t.kinds = 1 << Text
	case t.saw(Float) && t.only(Int, Decimal, Float) && t.marked == "" && t.stray == "" && !t.beyondFloat:
		t.kinds = 1 << Float
	}
}

// doubt refuses to make text of a column that is meant as numbers, whose sums would then be wrong.
func (t *tally) doubt(column string) error {
	switch {
	case !t.only(Int, Decimal, Float):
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

// addPlain is a quick add for the usual numbers and dates. It reports whether the value is one.
func (t *tally) addPlain(v Value, n *Notation) bool {
	kind, untyped := v.Kind, v.Kind.isUntyped()
	if untyped && n.DateLayout != "" || !untyped && !kind.IsNumber() {
		return false
	}
	whole, places, ok := PlainNumber(v.Text)
	if !ok && untyped {
		if _, _, kind = plainTime(v.Text); kind == Date {
			t.kinds |= 1 << Date
		}
		return kind == Date
	}
	if !ok || whole+places > FloatDigits || v.Text == "-0" || places > 0 && n.mark(v) == ',' {
		return false
	}
	if untyped {
		if kind = Int; places > 0 {
			kind, t.padded = Decimal, t.padded || places > 1 && v.Text[len(v.Text)-1] == '0'
		}
	}
	t.measureDigits(whole, places)
	t.kinds, t.typed = t.kinds|1<<kind, t.typed || !untyped
	return true
}

func (t *tally) add(v Value, n Notation, rows Reader) {
	kind := v.Kind
	if t.typed = t.typed || !kind.isUntyped(); kind.isUntyped() {
		// Neither an empty cell, quoted or not, nor spaces around a number or a date make its column text.
		if v.Text = strings.TrimSpace(v.Text); v.Text == "" {
			return
		}
		kind = t.addUntyped(v, n, rows)
	} else if kind.IsNumber() {
		number, finite := ParseNumber(v.Text)
		t.infinite = t.infinite || !finite
		t.measure(number)
	} else if kind == Timestamp || kind == Instant {
		t.hasNanos = t.hasNanos || checkSeconds(v.Text, Type{Scale: 6}) != nil
	}
	t.kinds |= 1 << kind
}

func (t *tally) addUntyped(v Value, n Notation, rows Reader) Kind {
	if _, kind := n.time(v.Text); kind == Date || kind != Null && n.DateLayout != "" {
		return kind
	}
	number, ok := n.number(v)
	switch {
	case !ok && hasMarks(v.Text):
		noteFirst(&t.marked, v, rows)
		return Decimal
	case !ok && IsStray(v.Text):
		noteFirst(&t.stray, v, rows)
		return Decimal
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
	t.measureDigits(len(n.Whole), len(n.Fraction))
}

func (t *tally) measureDigits(whole, places int) {
	t.uneven = t.uneven || t.hasNumbers && places != t.places
	t.ragged = t.ragged || t.places > 0 && places > 0 && places != t.places
	t.whole, t.places, t.hasNumbers = max(t.whole, whole), max(t.places, places), true
}

func (t *tally) fittingType() Type {
	for _, kind := range []Kind{Bool, Int, Float, Date, JSON} {
		if t.only(kind) {
			return Type{Kind: kind}
		}
	}
	secondPlaces := 6
	if t.hasNanos {
		secondPlaces = 9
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
		return Type{Kind: Timestamp, Scale: secondPlaces}
	case t.only(Instant):
		return Type{Kind: Instant, Scale: secondPlaces}
	case t.only(Binary):
		return Type{Kind: Binary}
	}
	return Type{Kind: Text}
}
