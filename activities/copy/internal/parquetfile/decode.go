package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rota/rota/activities/internal/table"
)

const secondsPerDay = 24 * 60 * 60

// A decoder gives the value at an index.
type decoder func(v *values, i int, arena *table.Arena) table.Value

// logicalType is nil for a plain primitive, and for an interval. Older writers give only a converted type.
func logicalType(e format.SchemaElement) any {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	unsigned := &format.IntType{}
	return map[deprecated.ConvertedType]any{
		deprecated.UTF8: &format.StringType{}, deprecated.Enum: &format.EnumType{}, deprecated.Json: &format.JsonType{}, deprecated.Bson: &format.BsonType{},
		deprecated.Decimal: &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, deprecated.Date: &format.DateType{},
		deprecated.TimeMillis: &format.TimeType{Unit: millis}, deprecated.TimeMicros: &format.TimeType{Unit: micros},
		deprecated.TimestampMillis: &format.TimestampType{Unit: millis, IsAdjustedToUTC: true},
		deprecated.TimestampMicros: &format.TimestampType{Unit: micros, IsAdjustedToUTC: true},
		deprecated.Uint8:           unsigned, deprecated.Uint16: unsigned, deprecated.Uint32: unsigned, deprecated.Uint64: unsigned,
	}[e.ConvertedType.V]
}

// unreadableType names a type whose bytes would mean nothing to the target.
func unreadableType(e element) string {
	switch logicalType(e.SchemaElement).(type) {
	case *format.BsonType:
		return "the type BSON"
	case *format.VariantType:
		return "the type VARIANT"
	case *format.GeometryType:
		return "the type GEOMETRY"
	case *format.GeographyType:
		return "the type GEOGRAPHY"
	case nil:
		if e.hasUnknownType && !e.ConvertedType.Valid || e.ConvertedType.V > deprecated.Interval {
			return "an unknown logical type"
		}
	}
	return ""
}

func columnOf(t table.Type) table.Column { return table.Column{Type: t} }

// decoderFor returns no decoder if a logical type does not suit the physical one.
func decoderFor(e format.SchemaElement) (table.Column, decoder) {
	stored := e.Type.V
	isInteger, isBytes := stored == format.Int32 || stored == format.Int64, stored == format.ByteArray || stored == format.FixedLenByteArray
	hasSize := func(size int32) bool { return stored == format.FixedLenByteArray && e.TypeLength.V == size }
	provided := func(suits bool, t table.Type, decode decoder) (table.Column, decoder) {
		if !suits {
			decode = nil
		}
		return columnOf(t), decode
	}
	switch logical := logicalType(e).(type) {
	case nil:
		if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval {
			return provided(hasSize(12), table.Type{Kind: table.Text}, decodeInterval)
		}
		return physicalDecoder(stored)
	case *format.NullType:
		return columnOf(table.Type{Kind: table.Text}), func(*values, int, *table.Arena) table.Value { return table.Value{} }
	case *format.StringType, *format.EnumType:
		return provided(isBytes, table.Type{Kind: table.Text}, textDecoder(table.Text))
	case *format.JsonType:
		return provided(isBytes, table.Type{Kind: table.JSON}, textDecoder(table.JSON))
	case *format.UUIDType:
		return provided(hasSize(16), table.Type{Kind: table.Text}, decodeUUID)
	case *format.Float16Type:
		return provided(hasSize(2), table.Type{Kind: table.Float}, decodeFloat16)
	case *format.IntType:
		switch {
		case logical.IsSigned:
			return provided(isInteger, table.Type{Kind: table.Int}, decodeInteger)
		case stored == format.Int64:
			return columnOf(table.Type{Kind: table.Decimal, Precision: 20}), decodeUint64
		}
		return provided(isInteger, table.Type{Kind: table.Int}, func(v *values, i int, a *table.Arena) table.Value { return a.Int(int64(uint32(v.int32s[i]))) })
	case *format.DecimalType:
		t := table.Type{Kind: table.Decimal, Precision: int(logical.Precision), Scale: int(logical.Scale)}
		return provided((isInteger || isBytes) && t.Scale >= 0 && t.Scale <= 1000, t, decimalDecoder(t.Scale, isInteger))
	case *format.DateType:
		return provided(isInteger, table.Type{Kind: table.Date}, decodeDate)
	case *format.TimeType:
		t, decode := timeDecoder(table.Clock, logical.Unit)
		return provided(isInteger && t.Scale > 0, t, decode)
	case *format.TimestampType:
		kind := table.Timestamp
		if logical.IsAdjustedToUTC {
			kind = table.Instant
		}
		t, decode := timeDecoder(kind, logical.Unit)
		return provided(isInteger && t.Scale > 0, t, decode)
	}
	return table.Column{}, nil
}

func physicalDecoder(stored format.Type) (table.Column, decoder) {
	switch stored {
	case format.Boolean:
		return columnOf(table.Type{Kind: table.Bool}), func(v *values, i int, _ *table.Arena) table.Value {
			return table.Value{Kind: table.Bool, Text: strconv.FormatBool(v.flags[i] != 0)}
		}
	case format.Int32, format.Int64:
		return columnOf(table.Type{Kind: table.Int}), decodeInteger
	case format.Float:
		return columnOf(table.Type{Kind: table.Float}), func(v *values, i int, a *table.Arena) table.Value { return a.Float(float64(v.raw.Float()[i]), 32) }
	case format.Double:
		return columnOf(table.Type{Kind: table.Float}), func(v *values, i int, a *table.Arena) table.Value { return a.Float(v.raw.Double()[i], 64) }
	case format.Int96: // No other type holds both its nanoseconds and its years, so the values must say which are used.
		return table.Column{Type: table.Type{Kind: table.Timestamp, Scale: 6}, Open: true}, decodeInt96
	}
	return columnOf(table.Type{Kind: table.Binary}), func(v *values, i int, _ *table.Arena) table.Value {
		return table.Value{Kind: table.Binary, Text: v.bytes(i)}
	}
}

func decodeInteger(v *values, i int, a *table.Arena) table.Value { return a.Int(v.integer(i)) }

func decodeUint64(v *values, i int, a *table.Arena) table.Value {
	var room [20]byte
	return table.Value{Kind: table.Decimal, Text: a.Text(strconv.AppendUint(room[:0], uint64(v.int64s[i]), 10))}
}

func textDecoder(kind table.Kind) decoder {
	return func(v *values, i int, _ *table.Arena) table.Value {
		text := v.bytes(i)
		if !utf8.ValidString(text) {
			return table.Value{Kind: table.Binary, Text: text}
		}
		return table.Value{Kind: kind, Text: text}
	}
}

func decodeUUID(v *values, i int, a *table.Arena) table.Value {
	const digits = "0123456789abcdef"
	text := make([]byte, 0, 36)
	for at, b := range []byte(v.bytes(i)) {
		if at == 4 || at == 6 || at == 8 || at == 10 {
			text = append(text, '-')
		}
		text = append(text, digits[b>>4], digits[b&15])
	}
	return table.Value{Kind: table.Text, Text: a.Text(text)}
}

// decodeInterval writes months, days and milliseconds as ISO 8601 does.
func decodeInterval(v *values, i int, _ *table.Arena) table.Value {
	data := []byte(v.bytes(i))
	months, days, millis := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:]), binary.LittleEndian.Uint32(data[8:])
	seconds := strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%03d", millis/1000, millis%1000), "0"), ".")
	return table.Value{Kind: table.Text, Text: fmt.Sprintf("P%dM%dDT%sS", months, days, seconds)}
}

// decimalDecoder reads an integer, or big-endian bytes in two's complement.
func decimalDecoder(scale int, isInteger bool) decoder {
	return func(v *values, i int, a *table.Arena) table.Value {
		var digitRoom, textRoom [48]byte
		var digits []byte
		if isInteger {
			digits = strconv.AppendInt(digitRoom[:0], v.integer(i), 10)
		} else {
			digits = appendTwosComplement(digitRoom[:0], v.bytes(i))
		}
		text := textRoom[:0]
		if digits[0] == '-' {
			text, digits = append(text, '-'), digits[1:]
		}
		whole := max(len(digits)-scale, 0)
		if text = append(text, digits[:whole]...); whole == 0 {
			text = append(text, '0')
		}
		if scale > 0 {
			text = append(text, '.')
			for range scale - len(digits) {
				text = append(text, '0')
			}
			text = append(text, digits[whole:]...)
		}
		return table.Value{Kind: table.Decimal, Text: a.Text(text)}
	}
}

func appendTwosComplement(to []byte, data string) []byte {
	var small int64
	if data != "" && data[0] >= 0x80 {
		small = -1
	}
	for _, b := range []byte(data) {
		if small<<8>>8 != small {
			n := new(big.Int).SetBytes([]byte(data))
			if small < 0 {
				n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
			}
			return append(to, n.String()...)
		}
		small = small<<8 | int64(b)
	}
	return strconv.AppendInt(to, small, 10)
}

// infinite is how DuckDB writes PostgreSQL's infinity: as the largest count, or its negative.
func infinite(count, largest int64, kind table.Kind) (table.Value, bool) {
	if count < 0 {
		return table.Value{Kind: kind, Text: "-infinity"}, count == -largest
	}
	return table.Value{Kind: kind, Text: "infinity"}, count == largest
}

func decodeDate(v *values, i int, a *table.Arena) table.Value {
	days := v.integer(i)
	if value, ok := infinite(days, math.MaxInt32, table.Date); ok {
		return value
	}
	return a.Time(time.Unix(days*secondsPerDay, 0).UTC(), table.Date)
}

// timeDecoder gives a scale of 0 for a unit that it does not know.
func timeDecoder(kind table.Kind, unit format.TimeUnit) (table.Type, decoder) {
	scale, fromCount := 0, func(n int64) time.Time { return time.Unix(0, n) }
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		scale, fromCount = 3, time.UnixMilli
	case *format.MicroSeconds:
		scale, fromCount = 6, time.UnixMicro
	case *format.NanoSeconds:
		scale = 9
	}
	return table.Type{Kind: kind, Scale: scale}, func(v *values, i int, a *table.Arena) table.Value {
		count := v.integer(i)
		if value, ok := infinite(count, math.MaxInt64, kind); ok {
			return value
		}
		t := fromCount(count).UTC()
		if kind == table.Clock && t.Unix() == secondsPerDay {
			return table.Value{Kind: kind, Text: "24:00:00"}
		}
		return a.Time(t, kind)
	}
}

// decodeInt96 reads Spark's and Hive's timestamps: nanoseconds into a Julian day.
// Spark counts microseconds in 64 bits that overflow for far years, and the same sum undoes that.
func decodeInt96(v *values, i int, a *table.Arena) table.Value {
	const epochDay = 2440588
	parts := v.raw.Int96()[i]
	nanos := parts.Int64()
	micros := (int64(int32(parts[2]))-epochDay)*secondsPerDay*1e6 + nanos/1000
	return a.Time(time.UnixMicro(micros).Add(time.Duration(nanos%1000)).UTC(), table.Timestamp)
}

// decodeFloat16 reads a sign, 5 bits of exponent and 10 of fraction.
func decodeFloat16(v *values, i int, a *table.Arena) table.Value {
	bits := binary.LittleEndian.Uint16([]byte(v.bytes(i)))
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		f = math.Inf(1)
	case exponent == 0x1f:
		f = math.NaN()
	}
	if bits>>15 == 1 {
		f = -f
	}
	return a.Float(f, 64)
}
