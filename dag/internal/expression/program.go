// Package expression evaluates the text between ${{ and }}.
//
// The grammar and parser are those of expr-lang/expr. Its virtual machine is not used, because it
// rounds numbers to float64, reads a missing key as nil and does not bound the work of nested loops.
// Values are those of JSON: nil, bool, string, json.Number, []any and map[string]any.
package expression

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/rota/rota/internal/cache"
)

const (
	maxSource = 4 << 10
	maxNodes  = 10_000

	// MaxResult is the most bytes that a value may take as text or JSON.
	MaxResult = 16 << 20

	// One evaluation may build or scan this many bytes. A value or an operation counts as valueCost.
	budget    = 64 << 20
	valueCost = 16
)

// ErrTooLarge reports an evaluation that needs more memory or work than is allowed.
var ErrTooLarge = errors.New("the expression builds too large a value or does too much work")

// Path is a name that an expression reads, with the keys after it as far as they are written out.
// A status function is a Root that ends in "()".
type Path struct {
	Root string
	Keys []string
}

// Key returns the key at index i, or "" if the path is shorter.
func (p Path) Key(i int) string {
	if i < len(p.Keys) {
		return p.Keys[i]
	}
	return ""
}

// IsStatus reports whether the path is a call of success, failure or always.
func (p Path) IsStatus() bool { return strings.HasSuffix(p.Root, "()") }

// Env gives the value of a path's root. It may leave out whatever the path's keys do not reach.
type Env func(Path) (any, error)

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	Reads []Path
	Bare  bool // The expression is one path and nothing else.
	root  operation
}

var programs = cache.New[string, *Program](16 << 20)

// Compile parses an expression and checks its use of functions. Results are cached.
func Compile(source string) (*Program, error) {
	if program, ok := programs.Get(source); ok {
		return program, nil
	}
	if source == "" {
		return nil, errors.New("the expression is empty")
	}
	if len(source) > maxSource {
		return nil, fmt.Errorf("an expression may be at most %d bytes long", maxSource)
	}
	source = strings.Clone(source) // The cache must not keep a whole file alive.
	tree, err := parser.Parse(maskNames(source))
	if err != nil {
		return nil, syntaxError(err)
	}
	c := compiler{source: []rune(source)}
	root := c.compile(tree.Node)
	if c.err != nil {
		return nil, c.err
	}
	program := &Program{Reads: c.reads, Bare: isBare(tree.Node), root: root}
	const nodeSize = 200
	programs.Add(source, program, 6*len(source)+nodeSize*c.nodes)
	return program, nil
}

// Run evaluates the program.
func (p *Program) Run(env Env) (any, error) {
	return p.root(&evaluation{env: env, roots: make([]any, len(p.Reads))})
}

// evaluation is the state of one run of a program.
type evaluation struct {
	env   Env
	roots []any // What env gave for each of the program's reads, so that a loop asks once.
	spent int

	element any // # in the innermost loop.
	index   int
}

func (e *evaluation) spend(cost int) error {
	if e.spent += cost; e.spent > budget {
		return ErrTooLarge
	}
	return nil
}

var operatorAsFunction = regexp.MustCompile(`Operator\("(contains|startsWith|endsWith|matches)"\)`)

func syntaxError(err error) error {
	fault, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err
	}
	if found := operatorAsFunction.FindStringSubmatch(fault.Message); found != nil {
		return fmt.Errorf("%s is an operator: write text %[1]s \"part\"", found[1])
	}
	if strings.Contains(fault.Message, `Operator("=")`) {
		return errors.New("write == to compare")
	}
	return errors.New(strings.Replace(fault.Message, "token EOF", "end of the expression", 1))
}

const wordClass = `\pL\pM\p{Nd}_`

// wideName finds names that the parser would split. Strings and .. are matched only to be passed over.
// Steps and secrets are not numbers, so there a hyphen is never a minus; elsewhere n-1 subtracts.
var wideName = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `|\.\.` +
	`|\b(?:steps|secrets)\??\.([` + wordClass + `-]+)` +
	`|\.([\pL_][` + wordClass + `]*(?:-[\pL_][` + wordClass + `]*)*)`)

// maskNames overwrites each name after a dot with as many underscores. Positions stay as they were,
// so the compiler reads the true name from the source.
func maskNames(source string) string {
	var masked strings.Builder
	done := 0
	for _, match := range wideName.FindAllStringSubmatchIndex(source, -1) {
		from, to := max(match[2], match[4]), max(match[3], match[5])
		if from < 0 {
			continue
		}
		masked.WriteString(source[done:from])
		masked.WriteString(strings.Repeat("_", utf8.RuneCountInString(source[from:to])))
		done = to
	}
	return masked.String() + source[done:]
}
