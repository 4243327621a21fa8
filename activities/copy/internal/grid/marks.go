package grid

import (
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

// A sighting is what has been seen of a column's cells.
type sighting struct {
	filled, hasText    bool
	hasComma, hasPoint bool
	// hasSpaces is set by such as 612 345 678, which may be a telephone's number.
	hasSpaces bool
	// point and comma are set by a number that reads only with that decimal mark, and grouped if it has the other between its thousands.
	point, comma, grouped bool
}

func (s *sighting) add(cell table.Value, form Form) {
	if s.filled = true; s.hasText || cell.Kind != table.Untyped && cell.Kind != table.Text {
		return
	}
	text := strings.TrimSpace(cell.Text)
	withPoint, withComma := table.Readings(text)
	if !withPoint && !withComma {
		s.hasText = !table.IsStray(text)
		return
	}
	hasComma, hasPoint := strings.Contains(text, ","), strings.Contains(text, ".")
	s.hasComma, s.hasPoint = s.hasComma || hasComma, s.hasPoint || hasPoint
	s.hasSpaces = s.hasSpaces || strings.Contains(text, " ")
	switch _, places, _ := strings.Cut(text, ","); {
	case !withComma:
		s.point, s.grouped = true, s.grouped || hasComma
	case withPoint, !hasComma: // 192.168.100.200 is no number.
	case hasPoint || len(places) == 2 || !form.SplitAtCommas:
		s.comma, s.grouped = true, s.grouped || hasPoint
	}
}

func (s sighting) isNumbers() bool { return !s.hasText && (s.hasComma || s.hasPoint || !s.hasSpaces) }

// numberKinds gives each column the decimal mark that its numbers prove. One that holds only such as 1,234
// takes the mark of the rest of the file, if that marks its thousands too. A column left Untyped is refused if it has commas.
func numberKinds(seen []sighting) []table.Kind {
	var file sighting
	for _, s := range seen {
		if s.isNumbers() && (s.comma || s.grouped) {
			file.point, file.comma, file.grouped = file.point || s.point, file.comma || s.comma, file.grouped || s.grouped
		}
	}
	agreed := file.point != file.comma
	kinds := slices.Repeat([]table.Kind{table.Untyped}, len(seen))
	for i, s := range seen {
		switch inherits := agreed && !s.point && !s.comma && (file.grouped || !s.hasPoint); {
		case !s.isNumbers() || s.point && s.comma:
		case s.point || inherits && file.point:
			kinds[i] = table.UntypedPoint
		case s.comma || inherits:
			kinds[i] = table.UntypedComma
		case s.hasPoint && file.comma: // Beside 12,50, 1.234 must not pass as a fraction.
			return slices.Repeat([]table.Kind{table.Untyped}, len(seen))
		}
	}
	return kinds
}
