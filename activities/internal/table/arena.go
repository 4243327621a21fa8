package table

import (
	"strconv"
	"strings"
	"time"
)

const arenaBytes = 64 << 10

// Arena makes the texts of many values from one allocation. They stay valid for good. The zero Arena is ready, and must not be copied.
type Arena struct{ block strings.Builder }

// Text copies bytes.
func (a *Arena) Text(data []byte) string {
	if a.block.Cap()-a.block.Len() < len(data) {
		// The first blocks are small, since most queries give a row or two.
		size := min(max(2*a.block.Cap(), 256), arenaBytes)
		a.block.Reset()
		a.block.Grow(max(size, len(data)))
	}
	start := a.block.Len()
	a.block.Write(data)
	return a.block.String()[start:]
}

// Int is the value of an integer.
func (a *Arena) Int(i int64) Value {
	var room [20]byte
	return Value{Int, a.Text(strconv.AppendInt(room[:0], i, 10))}
}

// Float is FloatValue.
func (a *Arena) Float(f float64, bits int) Value {
	var room [32]byte
	return Value{Float, a.Text(appendFloat(room[:0], f, bits))}
}

// Time is TimeValue.
func (a *Arena) Time(t time.Time, kind Kind) Value {
	var room [40]byte
	return Value{kind, a.Text(appendTime(room[:0], t, kind))}
}
