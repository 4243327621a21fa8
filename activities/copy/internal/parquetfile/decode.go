package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rota/rota/activities/internal/table"
)

const secondsPerDay = 24 * 60 * 60

type decoder func(parquet.Value) table.Value

// decoderFor returns nil for a type that has no counterpart.
func decoderFor(t parquet.Type) (table.Type, decoder) {
	if t.LogicalType() == nil {
		if t.ConvertedType() != nil { // An INTERVAL, which is not its bytes.
			return table.Type{}, nil
		}
		return physicalDecoder(t.Kind())
	}
	switch logical := t.LogicalType().Value.(type) {
	case nil:
		return physicalDecoder(t.Kind())
	case *format.StringType, *format.EnumType, *format.NullType:
		return bytesDecoder(table.Text)
	case *format.JsonType:
		return bytesDecoder(table.JSON)
	case *format.BsonType:
		return bytesDecoder(table.Binary)
	case *format.UUIDType:
		return table.Type{Kind: table.Text}, func(v parquet.Value) table.Value {
			b := v.ByteArray()
			return table.Value{Kind: table.Text, Text: fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])}
		}
	case *format.IntType:
		if logical.IsSigned {
			return physicalDecoder(t.Kind())
		}
		return unsignedDecoder(t.Kind())
	case *format.DecimalType:
		return table.Type{Kind: table.Decimal, Precision: int(logical.Precision), Scale: int(logical.Scale)}, func(v parquet.Value) table.Value {
			number, _ := table.ParseNumber(fmt.Sprintf("%de%d", unscaled(v), -logical.Scale))
			return table.Value{Kind: table.Decimal, Text: number.String()}
		}
	case *format.DateType:
		return table.Type{Kind: table.Date}, func(v parquet.Value) table.Value {
			return table.TimeValue(time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC(), table.Date)
		}
	case *format.TimeType:
		return timeDecoder(table.Clock, logical.Unit)
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return timeDecoder(table.Instant, logical.Unit)
		}
		return timeDecoder(table.Timestamp, logical.Unit)
	}
	return table.Type{}, nil
}

func physicalDecoder(kind parquet.Kind) (table.Type, decoder) {
	switch kind {
	case parquet.Boolean:
		return table.Type{Kind: table.Bool}, func(v parquet.Value) table.Value {
			return table.Value{Kind: table.Bool, Text: strconv.FormatBool(v.Boolean())}
		}
	case parquet.Int32, parquet.Int64:
		return table.Type{Kind: table.Int}, func(v parquet.Value) table.Value {
			return table.Value{Kind: table.Int, Text: strconv.FormatInt(integer(v), 10)}
		}
	case parquet.Float:
		return table.Type{Kind: table.Float}, func(v parquet.Value) table.Value { return table.FloatValue(float64(v.Float()), 32) }
	case parquet.Double:
		return table.Type{Kind: table.Float}, func(v parquet.Value) table.Value { return table.FloatValue(v.Double(), 64) }
	case parquet.Int96: // Spark's and Hive's timestamps: nanoseconds into a Julian day.
		const epochDay = 2440588
		return table.Type{Kind: table.Timestamp, Scale: 9}, func(v parquet.Value) table.Value {
			parts := v.Int96()
			return table.TimeValue(time.Unix((int64(parts[2])-epochDay)*secondsPerDay, parts.Int64()).UTC(), table.Timestamp)
		}
	}
	return bytesDecoder(table.Binary)
}

// decodeFloat16 reads a sign, 5 bits of exponent and 10 of fraction.
func decodeFloat16(v parquet.Value) table.Value {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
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
	return table.FloatValue(f, 64)
}

func bytesDecoder(kind table.Kind) (table.Type, decoder) {
	return table.Type{Kind: kind}, func(v parquet.Value) table.Value {
		if !utf8.Valid(v.ByteArray()) {
			return table.Value{Kind: table.Binary, Text: string(v.ByteArray())}
		}
		return table.Value{Kind: kind, Text: string(v.ByteArray())}
	}
}

func unsignedDecoder(kind parquet.Kind) (table.Type, decoder) {
	t, mask := table.Type{Kind: table.Decimal, Precision: 20}, uint64(math.MaxUint64)
	if kind == parquet.Int32 {
		t, mask = table.Type{Kind: table.Int}, math.MaxUint32
	}
	return t, func(v parquet.Value) table.Value {
		return table.Value{Kind: t.Kind, Text: strconv.FormatUint(v.Uint64()&mask, 10)}
	}
}

func timeDecoder(kind table.Kind, unit format.TimeUnit) (table.Type, decoder) {
	scale, fromCount := 9, func(n int64) time.Time { return time.Unix(0, n) }
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		scale, fromCount = 3, time.UnixMilli
	case *format.MicroSeconds:
		scale, fromCount = 6, time.UnixMicro
	}
	return table.Type{Kind: kind, Scale: scale}, func(v parquet.Value) table.Value {
		return table.TimeValue(fromCount(integer(v)).UTC(), kind)
	}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// unscaled reads an integer, or big-endian bytes in two's complement.
func unscaled(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return big.NewInt(integer(v))
	}
	data := v.ByteArray()
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}
