package dbtable

import (
	"slices"
	"sort"

	"github.com/rota/rota/activities/internal/table"
)

// maxStretches keeps memory flat on a file in which every row has several lines.
const maxStretches = 1 << 19

// places remembers where rows were in the source, for a database that refuses one long after it was read.
// It holds only the first of each stretch of consecutive lines.
type places struct {
	stretches []stretch
	count     int
	next      table.Place
}

type stretch struct {
	row   int
	place table.Place
}

func (p *places) add(place table.Place) {
	if place != p.next {
		if len(p.stretches) == maxStretches {
			p.stretches = slices.Delete(p.stretches, 0, maxStretches/2)
		}
		p.stretches = append(p.stretches, stretch{p.count, place})
	}
	p.count, p.next = p.count+1, place
	p.next.Number++
}

// of takes a row's index. One whose line is forgotten is named by its position.
func (p *places) of(row int) table.Place {
	after := sort.Search(len(p.stretches), func(i int) bool { return p.stretches[i].row > row })
	if after == 0 {
		return table.Row(int64(row) + 1)
	}
	first := p.stretches[after-1]
	first.place.Number += int64(row - first.row)
	return first.place
}
