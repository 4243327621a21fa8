package ignore

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

var namedClass = regexp.MustCompile(`^\[:[a-z]+:\]`)

// translateClass reads what follows a [, and says how many characters that took: 0 if it is malformed.
func translateClass(pattern []rune) (class string, length int) {
	var members strings.Builder
	i, negated := 0, len(pattern) > 0 && (pattern[0] == '!' || pattern[0] == '^')
	if negated {
		i++
	}
	next := func() rune {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		i++
		return pattern[i-1]
	}
	for first := i; i < len(pattern) && (pattern[i] != ']' || i == first); {
		if name := namedClass.FindString(string(pattern[i:min(i+len("[:xdigit:]"), len(pattern))])); name != "" {
			members.WriteString(name)
			i += len(name)
			continue
		}
		low := next()
		high := low
		if i+1 < len(pattern) && pattern[i] == '-' && pattern[i+1] != ']' {
			i++
			high = max(next(), low)
		}
		fmt.Fprintf(&members, `\x{%x}-\x{%x}`, low, high)
	}
	if i == len(pattern) {
		return "", 0
	}
	if negated {
		return "[^/" + members.String() + "]", i + 1
	}
	// No class matches a slash, and only a negated one can be told so. It takes two negations.
	others, err := syntax.Parse("[^"+members.String()+"]", syntax.Perl)
	if err != nil {
		return "", 0
	}
	members.Reset()
	for j := 0; j+1 < len(others.Rune); j += 2 {
		fmt.Fprintf(&members, `\x{%x}-\x{%x}`, others.Rune[j], others.Rune[j+1])
	}
	return "[^/" + members.String() + "]", i + 1
}
