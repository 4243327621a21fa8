package table

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestConverterAgreesWithConvert(t *testing.T) {
	texts := rapid.OneOf(
		rapid.StringMatching(`[-+ ]?[0-9]{0,20}([.,][0-9]{0,8})?`),
		rapid.StringMatching(`[02]0[02][047]-(0[0-3]|1[23])-[0-3][0189]([ T][0-2][034]:[056]0:[056]0(\.[01]{0,10})?Z?)?`),
		rapid.SampledFrom([]string{"true", "false", "TRUE", "", "é", "\xff"}),
	)
	rapid.Check(t, func(t *rapid.T) {
		v := Value{rapid.SampledFrom([]Kind{Untyped, UntypedPoint, UntypedComma, Text, Binary}).Draw(t, "from"), texts.Draw(t, "text")}
		n := Notation{DecimalMark: rapid.SampledFrom([]string{"", ".", ","}).Draw(t, "mark")}
		for kind := Untyped; kind <= JSON; kind++ {
			for _, to := range []Type{{}, {Single: true}, {Scale: 6}, {Precision: 6, Scale: 2}, {Precision: 2, Scale: 4}, {Precision: 20}} {
				to.Kind = kind
				want, wantErr := n.Convert(v, Column{Type: to})
				got, err := n.Converter([]Column{{Type: to}})(v, 0)
				require.Equal(t, wantErr, err, "%+v", to)
				require.Equal(t, want, got, "%+v", to)
			}
		}
	})
}

func TestTimesAgreeWithPackageTime(t *testing.T) {
	layouts := map[Kind]string{Date: time.DateOnly, Clock: "15:04:05.999999999", Timestamp: time.DateTime + ".999999999", Instant: time.RFC3339Nano}
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(-62135596800, 253402300799).Draw(t, "unix"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).UTC()
		for kind, layout := range layouts {
			text := TimeValue(at, kind).Text
			require.Equal(t, at.Format(layout), text)
			if kind != Clock {
				want, _ := time.Parse(layout, text)
				got, gotKind := ParseTime(text)
				require.True(t, want.Equal(got) && gotKind == kind, text)
			}
		}
	})
	for text := range strings.SplitSeq("2027-02-29,1900-02-29,2027-04-31,2027-13-01,20x7-01-01,2027-01-01 24:00:00,2027-01-01Z", ",") {
		_, kind := ParseTime(text)
		require.Equal(t, Null, kind, text)
	}
	require.Equal(t, "12345-01-02", TimeValue(time.Date(12345, 1, 2, 0, 0, 0, 0, time.UTC), Date).Text)
	require.Equal(t, "0044-03-15 00:00:00 BC", TimeValue(time.Date(-43, 3, 15, 0, 0, 0, 0, time.UTC), Timestamp).Text)
}
