// Package ignore matches paths by the rules of gitignore(5).
package ignore

import (
	"regexp"
	"slices"
	"strings"
)

// Rules are the patterns of some ignore files, the weakest first.
type Rules []rule

type rule struct {
	folder  string // That of its file, with a final slash, or "" at the top.
	pattern *regexp.Regexp
	negated bool
	dirOnly bool
	// anchored patterns match the path below folder, and the others a name at any depth.
	anchored bool
}

// With returns the rules, followed by those of a file in a folder. Like git, it passes over a malformed pattern.
func (r Rules) With(folder, text string) Rules {
	r = slices.Clip(r)
	for line := range strings.Lines(text) {
		if rule, ok := parse(strings.TrimRight(line, "\r\n")); ok {
			if folder != "." {
				rule.folder = folder + "/"
			}
			r = append(r, rule)
		}
	}
	return r
}

// Match gives the verdict of the last rule that matches a path, if any does. It does not look at the folders above
// the path: whoever walks a tree does not enter an ignored one.
func (r Rules) Match(path string, isDir bool) (ignored, matched bool) {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for _, rule := range slices.Backward(r) {
		subject, below := strings.CutPrefix(path, rule.folder)
		if !rule.anchored {
			subject = name
		}
		if below && (isDir || !rule.dirOnly) && rule.pattern.MatchString(subject) {
			return !rule.negated, true
		}
	}
	return false, false
}

func parse(line string) (r rule, ok bool) {
	if strings.HasPrefix(line, "#") {
		return r, false
	}
	line, r.negated = strings.CutPrefix(trimSpaces(line), "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	expression, ok := translate([]rune(strings.TrimPrefix(line, "/")))
	if !ok || expression == "" {
		return r, false
	}
	var err error
	r.pattern, err = regexp.Compile(`(?s)^` + expression + `$`)
	return r, err == nil
}

// trimSpaces keeps a final space that has a backslash before it.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

// translate turns a pattern into a regular expression, which no pattern can make slow.
func translate(pattern []rune) (expression string, ok bool) {
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '*':
			start := i
			for i+1 < len(pattern) && pattern[i+1] == '*' {
				i++
			}
			switch double := i > start && (start == 0 || pattern[start-1] == '/'); {
			case double && i+1 == len(pattern):
				out.WriteString(`.*`)
			case double && pattern[i+1] == '/':
				out.WriteString(`(?:.*/)?`)
				i++
			default:
				out.WriteString(`[^/]*`)
			}
		case '?':
			out.WriteString(`[^/]`)
		case '[':
			class, length := translateClass(pattern[i+1:])
			if length == 0 {
				return "", false
			}
			out.WriteString(class)
			i += length
		case '\\':
			if i++; i == len(pattern) {
				return "", false
			}
			fallthrough
		default:
			out.WriteString(regexp.QuoteMeta(string(pattern[i])))
		}
	}
	return out.String(), true
}
