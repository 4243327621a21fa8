package dag

import (
	"encoding/json"

	"github.com/rota/rota/dag/internal/expression"
)

// Expression is what stands in one ${{ }}.
type Expression struct{ program *expression.Program }

// Path is a name that an expression reads, with the keys after it as far as they are written out.
type Path = expression.Path

// Paths lists all that the expression may read.
func (e Expression) Paths() []Path { return e.program.Reads }

// Value evaluates the expression, without going through scope.Evaluate.
func (e Expression) Value(scope Scope) (json.RawMessage, error) {
	value, err := e.program.Run(scope.root)
	if err != nil {
		return nil, err
	}
	return expression.JSON(value)
}

func (s Scope) evaluate(program *expression.Program) (any, error) {
	if s.Evaluate == nil {
		return program.Run(s.root)
	}
	raw, err := s.Evaluate(Expression{program})
	if err != nil {
		return nil, err
	}
	return expression.Decode(raw)
}
