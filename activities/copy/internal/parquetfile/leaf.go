package parquetfile

import (
	"errors"
	"fmt"

	"github.com/rota/rota/activities/internal/table"
)

// A leaf walks the entries of one column of primitives in a row group. An entry has levels, and a value unless it is missing.
// Its methods panic with a failure.
type leaf struct {
	path   string
	column table.Column
	decode decoder
	arena  *table.Arena
	pages  pages
	// dictionary is decoded once for all the pages that index it.
	dictionary []table.Value
	// entry and value index the page.
	entry, value int
}

func (l *leaf) hasNext() bool {
	for l.entry == l.pages.entries {
		if l.pages.left <= 0 {
			return false
		}
		isDictionary, err := l.pages.next()
		if err != nil {
			l.fail(err)
		}
		if l.entry, l.value = 0, 0; isDictionary {
			l.dictionary = l.dictionary[:0]
			for i := range l.pages.values.count {
				l.dictionary = append(l.dictionary, l.decode(&l.pages.values, i, l.arena))
			}
		}
	}
	return true
}

func (l *leaf) fail(err error) {
	panic(failure{fmt.Errorf("column %q of the Parquet file cannot be read: %w", l.path, err)})
}

// definition is the level of the next entry.
func (l *leaf) definition() byte {
	if l.entry == l.pages.entries && !l.hasNext() {
		l.fail(errors.New("it has too few values"))
	}
	if l.pages.maxDefinition == 0 {
		return 0
	}
	return l.pages.definitions[l.entry]
}

// repeatsAt reports whether the next entry adds to the list that has that repetition level.
func (l *leaf) repeatsAt(level byte) bool {
	return l.hasNext() && l.pages.repetitions[l.entry] >= level
}

func (l *leaf) next() table.Value {
	isMissing := l.definition() < l.pages.maxDefinition
	if l.entry++; isMissing {
		return table.Value{}
	}
	if l.value++; l.pages.isIndexed {
		return l.dictionary[l.pages.indexes[l.value-1]]
	}
	return l.decode(&l.pages.values, l.value-1, l.arena)
}
