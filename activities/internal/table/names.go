package table

import (
	"fmt"
	"slices"
	"strings"
)

var separators = strings.NewReplacer(" ", "", "_", "", "-", "")

// Find returns the index of the column with that name or, failing that, of the only one that differs
// in case or in spaces, hyphens and underscores. It returns -1 if there is none.
func Find(columns []Column, name string) int {
	loose := func(name string) string { return separators.Replace(strings.ToLower(name)) }
	for _, fold := range []func(string) string{strings.Clone, strings.ToLower, loose} {
		matches := func(c Column) bool { return fold(c.Name) == fold(name) }
		if i := slices.IndexFunc(columns, matches); i >= 0 && !slices.ContainsFunc(columns[i+1:], matches) {
			return i
		}
	}
	return -1
}

// Names lists the columns' names.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// CheckDistinct refuses two columns of one name, of which a mapping would keep one.
func CheckDistinct(columns []Column) error {
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[column.Name] {
			return fmt.Errorf("two columns are named %q", column.Name)
		}
		seen[column.Name] = true
	}
	return nil
}

// Distinct adds _2, _3 and so on to the names that repeat an earlier one, whatever their case. Empty names stay.
func Distinct(names []string) []string {
	taken, count := map[string]bool{}, map[string]int{}
	for _, name := range names {
		taken[strings.ToLower(name)] = true
	}
	distinct := slices.Clone(names)
	for i, name := range names {
		folded := strings.ToLower(name)
		if count[folded]++; name == "" || count[folded] == 1 {
			continue
		}
		for taken[fmt.Sprintf("%s_%d", folded, count[folded])] {
			count[folded]++
		}
		distinct[i] = fmt.Sprintf("%s_%d", name, count[folded])
	}
	return distinct
}
