package parquetfile

import (
	"encoding/binary"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/rota/rota/activities/internal/table"
)

// The most digits of a decimal in 64 and in 128 bits. Few readers take more.
const shortDecimal, longDecimal = 18, 38

// An encoder may append to room, which keeps a value's bytes until it is written.
type encoder func(text string, room *[]byte) (_ parquet.Value, ok bool)

// Fit returns the type as which a column is stored.
func Fit(t table.Type) table.Type {
	switch {
	case t.Kind == table.Clock, t.Kind == table.Decimal && (t.Precision == 0 || t.Precision > longDecimal || t.Places == table.Spelled):
		return table.Type{Kind: table.Text}
	case t.Kind == table.Decimal && t.Places != table.Declared && t.Precision <= shortDecimal:
		t.Precision = shortDecimal
	case t.Kind == table.Decimal && t.Places != table.Declared:
		t.Precision = longDecimal
	}
	return t
}

func encoderFor(t table.Type) (parquet.Node, encoder) {
	bytes := func(text string, room *[]byte) (parquet.Value, bool) {
		*room = append(*room, text...)
		return parquet.ByteArrayValue((*room)[len(*room)-len(text):]), true
	}
	switch t.Kind {
	case table.Bool:
		return parquet.Leaf(parquet.BooleanType), func(text string, _ *[]byte) (parquet.Value, bool) { return parquet.BooleanValue(text == "true"), true }
	case table.Int:
		return parquet.Int(64), func(text string, _ *[]byte) (parquet.Value, bool) {
			if i, ok := unscaled(text, 0); ok {
				return parquet.Int64Value(i), true
			}
			i, err := strconv.ParseInt(text, 10, 64)
			return parquet.Int64Value(i), err == nil
		}
	case table.Float:
		return parquet.Leaf(parquet.DoubleType), func(text string, _ *[]byte) (parquet.Value, bool) {
			f, err := strconv.ParseFloat(text, 64)
			return parquet.DoubleValue(f), err == nil
		}
	case table.Decimal:
		return decimalEncoder(t)
	case table.Date:
		return parquet.Date(), func(text string, _ *[]byte) (parquet.Value, bool) {
			day, kind := table.ParseTime(text)
			return parquet.Int32Value(int32(day.Unix() / secondsPerDay)), kind != table.Null
		}
	case table.Timestamp, table.Instant:
		return timestampEncoder(t)
	case table.Binary:
		return parquet.Leaf(parquet.ByteArrayType), bytes
	case table.JSON:
		return parquet.JSON(), bytes
	}
	return parquet.String(), bytes
}

func timestampEncoder(t table.Type) (parquet.Node, encoder) {
	unit := parquet.Microsecond
	if t.Scale > 6 {
		unit = parquet.Nanosecond
	}
	return parquet.TimestampAdjusted(unit, t.Kind == table.Instant), func(text string, _ *[]byte) (parquet.Value, bool) {
		at, kind := table.ParseTime(text)
		if unit == parquet.Nanosecond {
			return parquet.Int64Value(at.UnixNano()), time.Unix(0, at.UnixNano()).Equal(at)
		}
		return parquet.Int64Value(at.UnixMicro()), kind != table.Null
	}
}

func decimalEncoder(t table.Type) (parquet.Node, encoder) {
	const int32Digits, longBytes = 9, 16
	physical := parquet.FixedLenByteArrayType(longBytes)
	if t.Precision <= int32Digits {
		physical = parquet.Int32Type
	} else if t.Precision <= shortDecimal {
		physical = parquet.Int64Type
	}
	modulus := new(big.Int).Lsh(big.NewInt(1), 8*longBytes)
	kind := physical.Kind()
	return parquet.Decimal(t.Scale, t.Precision, physical), func(text string, room *[]byte) (parquet.Value, bool) {
		small, ok := unscaled(text, t.Scale)
		if !ok {
			number, isNumber := table.ParseNumber(text)
			number = number.WithPlaces(t.Scale)
			n, _ := new(big.Int).SetString("0"+number.Whole+number.Fraction, 10)
			if number.Negative {
				n.Neg(n)
			}
			if small, ok = n.Int64(), isNumber; !n.IsInt64() {
				return parquet.FixedLenByteArrayValue(n.Mod(n, modulus).FillBytes(make([]byte, longBytes))), kind == parquet.FixedLenByteArray
			}
		}
		switch kind {
		case parquet.Int32:
			return parquet.Int32Value(int32(small)), ok
		case parquet.Int64:
			return parquet.Int64Value(small), ok
		}
		*room = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(*room, uint64(small>>63)), uint64(small))
		return parquet.FixedLenByteArrayValue((*room)[len(*room)-longBytes:]), ok
	}
}

// unscaled multiplies a plain number by a power of ten, if that gives a whole one of few digits.
func unscaled(text string, scale int) (n int64, ok bool) {
	digits, negative := strings.CutPrefix(text, "-")
	places := -1
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9:
			n = 10*n + int64(c-'0')
		case c == '.' && places < 0:
			places = len(digits) - i - 1
		default:
			return 0, false
		}
	}
	missing := scale - max(places, 0)
	if digits == "" || missing < 0 || len(digits)+missing > shortDecimal {
		return 0, false
	}
	for range missing {
		n *= 10
	}
	if negative {
		n = -n
	}
	return n, true
}
