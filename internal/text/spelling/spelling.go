// Package spelling guesses which name a mistyped one was meant to be.
package spelling

import (
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Hint returns `; did you mean "name"?` for the known name nearest to word, or "" if none is near.
func Hint(word string, known iter.Seq[string]) string {
	word = strings.ToLower(word)
	best, least := "", min(utf8.RuneCountInString(word)/4+1, 3)+1
	for name := range known {
		if gap := utf8.RuneCountInString(name) - utf8.RuneCountInString(word); max(gap, -gap) > least {
			continue
		}
		distance := levenshtein.ComputeDistance(word, strings.ToLower(name))
		if distance >= utf8.RuneCountInString(name) {
			continue // They have nothing in common.
		}
		if distance < least || distance == least && name < best {
			best, least = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
