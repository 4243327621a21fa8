package table

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

// numbers gives rows that hold their own number. Every thousandth is bad.
type numbers struct {
	arena       Arena
	count, last int64
}

func (n *numbers) Columns() []Column { return make([]Column, 2) }

func (n *numbers) Place() Place { return Row(n.count) }

func (n *numbers) Read() ([]Value, error) {
	if n.count == n.last {
		return nil, io.EOF
	}
	if n.count++; n.count%1000 == 0 {
		return nil, Refuse(n.Place(), nil, errors.New("is round"))
	}
	return []Value{n.arena.Int(n.count), {}}, nil
}

func TestPrefetchKeepsRowsErrorsAndPlacesInOrder(t *testing.T) {
	direct, ahead := &numbers{last: 20_500}, Prefetch(&numbers{last: 20_500})
	defer ahead.Close()
	for range 20_503 {
		want, wantErr := direct.Read()
		got, err := ahead.Read()
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
		require.Equal(t, direct.Place(), ahead.Place())
	}
}

func TestClosingPrefetchStopsAnEndlessSource(t *testing.T) {
	source := &numbers{last: -1}
	ahead := Prefetch(source)
	_, err := ahead.Read()
	require.NoError(t, err)
	ahead.Close()
	ahead.Close()
	require.LessOrEqual(t, source.count, int64(batchesInFlight*batchValues))
	_, err = ahead.Read()
	require.Error(t, err)
}
