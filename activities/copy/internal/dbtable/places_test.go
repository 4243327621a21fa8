package dbtable

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rota/rota/activities/internal/table"
)

func TestPlacesKeepOnlyTheJumps(t *testing.T) {
	var p places
	all := []table.Place{table.Line(2), table.Line(3), table.Line(7), {File: "b.csv", Number: 8, IsLine: true}, {File: "b.csv", Number: 9, IsLine: true}}
	for _, place := range all {
		p.add(place)
	}
	for row, place := range all {
		assert.Equal(t, place, p.of(row))
	}
	assert.Len(t, p.stretches, 3)
}

func TestPlacesForgetTheOldestJumps(t *testing.T) {
	var p places
	for row := range maxStretches + 1 {
		p.add(table.Line(2*row + 2))
	}
	assert.Equal(t, table.Row(4), p.of(3))
	assert.Equal(t, table.Line(2*maxStretches+2), p.of(maxStretches))
}
