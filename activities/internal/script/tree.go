package script

import (
	"slices"
	"strings"
)

type nodeKind uint8

const (
	literal    nodeKind = iota // Also a placeholder.
	identifier                 // A name, perhaps with dots.
	call                       // A name and its parentheses, or CASE ... END.
	group                      // Parentheses.
	operator                   // What joins two values into one.
	comparator
	keyword // Also a comma.
)

// A node is a piece of a statement. The tree has just enough of SQL's grammar to find the two sides of a comparison.
type node struct {
	kind nodeKind
	// text is in upper case. That of a cast ends in its type, as in "CAST DATE".
	text string
	// parts are those of a name, as written.
	parts []string
	// first and last are indexes of tokens.
	first, last int
	inner       []term
}

// A term is an operand such as a + f(b), or one keyword or comparator.
type term []node

func (t term) is(texts ...string) bool {
	return len(t) == 1 && t[0].kind == keyword && oneOf(t[0].text, texts...)
}

func (t term) has(kind nodeKind) bool { return len(t) == 1 && t[0].kind == kind }

func (t term) isOperand() bool { return len(t) > 0 && t[0].kind < comparator }

// termAt is nil out of range.
func termAt(terms []term, i int) term {
	if i < 0 || i >= len(terms) {
		return nil
	}
	return terms[i]
}

var (
	keywords = strings.Fields(`ALL AND AS BETWEEN BY DELETE DISTINCT ELSE EXCEPT FROM GROUP HAVING IN INSERT INTERSECT INTO IS JOIN LIKE LIMIT
		NOT ON OR ORDER RETURNING SELECT SET STRAIGHT_JOIN THEN UNION UPDATE USING VALUES WHEN WHERE XOR`)
	wordOperators = []string{"COLLATE", "FILTER", "OVER", "VARYING"}
	comparators   = []string{"=", "==", "<", ">", "<=", ">=", "<>", "!=", "<=>"}
)

type parser struct {
	dialect Dialect
	tokens  []token
	next    int
}

func (d Dialect) parse(tokens []token) []term { return (&parser{dialect: d, tokens: tokens}).terms("") }

// peek passes blanks, and is empty at the end.
func (p *parser) peek() string {
	for ; p.next < len(p.tokens); p.next++ {
		if t := p.tokens[p.next]; t.kind != blank {
			return strings.ToUpper(t.text)
		}
	}
	return ""
}

// take passes the texts if they all come next.
func (p *parser) take(texts ...string) bool {
	start := p.next
	for _, text := range texts {
		if p.peek() != text {
			p.next = start
			return false
		}
		p.next++
	}
	return true
}

func (p *parser) terms(closer string) (terms []term) {
	for p.peek() != "" && !p.take(closer) {
		n, last := p.node(), termAt(terms, len(terms)-1)
		if last.isOperand() && n.kind < comparator && (n.kind == operator || last[len(last)-1].kind == operator) {
			terms[len(terms)-1] = append(last, n)
		} else {
			terms = append(terms, term{n})
		}
	}
	return terms
}

// node reads what peek has found.
func (p *parser) node() node {
	n := node{text: p.peek(), first: p.next}
	t := p.tokens[p.next]
	p.next++
	switch {
	case t.value != nil:
	case n.text == "(":
		n.kind, n.inner = group, p.terms(")")
	case n.text == "CASE":
		n.kind, n.inner = call, p.terms("END")
	case n.text == "INTERVAL" && p.dialect == MySQL:
		for i := 0; i < 2 && p.peek() != ""; { // An amount and a unit.
			if p.node().kind != operator {
				i++
			}
		}
	case n.text == "INTERVAL" && strings.HasPrefix(p.peek(), "'"):
		p.next++
	case n.text == "IS" && (p.take("DISTINCT", "FROM") || p.take("NOT", "DISTINCT", "FROM")):
		n.kind = comparator
	case n.text == "," || n.text == ";" || oneOf(n.text, keywords...):
		n.kind = keyword
	case oneOf(n.text, wordOperators...):
		n.kind = operator
	case p.isName(t):
		p.name(&n, t)
	case t.kind == symbol && (len(t.text) == 1 || t.text == "::"):
		p.operator(&n)
	}
	n.last = p.next - 1
	return n
}

func (p *parser) isName(t token) bool {
	c := t.text[0]
	return t.kind == word && isLetter(c) || len(t.text) > 1 && (c == '`' || c == '[' || c == '"' && p.dialect != MySQL)
}

func (p *parser) name(n *node, t token) {
	n.kind, n.parts = identifier, []string{t.text}
	for p.take(".") && p.peek() != "" {
		n.parts = append(n.parts, p.tokens[p.next].text)
		p.next++
	}
	if p.take("(") {
		n.kind, n.inner = call, p.terms(")")
	}
	if as := termAt(n.inner, slices.IndexFunc(n.inner, func(t term) bool { return t.is("AS") })+1); n.text == "CAST" && as != nil {
		n.text += " " + as[0].text
	}
}

// operator joins symbols such as >= and ->>, which the scanner leaves apart.
func (p *parser) operator(n *node) {
	for ; strings.Contains("-#@&|~:<>=!", n.text[:1]) && p.next < len(p.tokens) && oneOf(p.tokens[p.next].text, "<", ">", "="); p.next++ {
		n.text += p.tokens[p.next].text
	}
	if n.kind = operator; oneOf(n.text, comparators...) {
		n.kind = comparator
	}
}

// unquote gives a name in lower case, with no quotes.
func unquote(name string) string { return strings.ToLower(strings.Trim(name, "`\"[]")) }

func (n node) name() string { return unquote(n.parts[len(n.parts)-1]) }

func splitAt(terms []term, separators ...string) (list [][]term) {
	list = [][]term{nil}
	for _, t := range terms {
		if t.is(separators...) {
			list = append(list, nil)
		} else {
			list[len(list)-1] = append(list[len(list)-1], t)
		}
	}
	return list
}
