package table

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

const (
	// FloatDigits is how many decimal digits always survive in a float of 64 bits.
	FloatDigits = 15
	// maxExponent keeps 1e999999999 from being written out.
	maxExponent = 1000
)

// Number is a decimal number, taken apart.
type Number struct {
	Negative bool
	// Whole has no leading zeros, so it is empty below 1. Fraction keeps its trailing zeros.
	Whole, Fraction string
	// CodeLike marks a spelling that codes have and numbers seldom do: 007, +331234, 0E8.
	CodeLike bool
}

// ParseNumber reads digits with an optional sign, point and exponent.
func ParseNumber(text string) (n Number, ok bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.Negative, n.CodeLike, text = text[0] == '-', text[0] == '+', text[1:]
	}
	n.Whole, text = cutDigits(text)
	hasPoint := text != "" && text[0] == '.'
	if hasPoint {
		n.Fraction, text = cutDigits(text[1:])
	}
	if n.Whole == "" && n.Fraction == "" {
		return n, false
	}
	n.CodeLike = n.CodeLike && !hasPoint || len(n.Whole) > 1 && n.Whole[0] == '0'
	if text != "" {
		exponent, err := strconv.Atoi(text[1:])
		if text[0] != 'e' && text[0] != 'E' || err != nil || exponent > maxExponent || exponent < -maxExponent {
			return n, false
		}
		n.CodeLike = n.CodeLike || !hasPoint && isDigit(text[1])
		n.movePoint(exponent)
	}
	for n.Whole != "" && n.Whole[0] == '0' {
		n.Whole = n.Whole[1:]
	}
	return n, true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func (n *Number) movePoint(by int) {
	digits, point := n.Whole+n.Fraction, len(n.Whole)+by
	digits = strings.Repeat("0", max(-point, 0)) + digits + strings.Repeat("0", max(point-len(digits), 0))
	point = max(point, 0)
	n.Whole, n.Fraction = digits[:point], digits[point:]
}

// String writes the number with no exponent.
func (n Number) String() string {
	text := n.Whole
	if text == "" {
		text = "0"
	}
	if n.Fraction != "" {
		text += "." + n.Fraction
	}
	if n.Negative {
		return "-" + text
	}
	return text
}

// Places counts the digits after the point, but for trailing zeros.
func (n Number) Places() int { return len(strings.TrimRight(n.Fraction, "0")) }

// WithPlaces adds or drops trailing zeros to have that many places. It drops no other digit.
func (n Number) WithPlaces(places int) Number {
	n.Fraction = n.Fraction[:n.Places()]
	n.Fraction += strings.Repeat("0", max(places-len(n.Fraction), 0))
	return n
}

// Int64 returns the number if it is whole and within 64 bits.
func (n Number) Int64() (int64, bool) {
	i, err := strconv.ParseInt(n.WithPlaces(0).String(), 10, 64)
	return i, err == nil
}

// Float returns the nearest binary number of that many bits, and whether it gives back every digit.
func (n Number) Float(bits int) (f float64, faithful bool) {
	f, err := strconv.ParseFloat(n.String(), bits)
	digits := len(strings.Trim(n.Whole+n.Fraction, "0"))
	if err != nil || digits == 0 {
		return f, err == nil
	}
	// The shortest spelling is not always the nearest of its length.
	return f, n.equals(strconv.FormatFloat(f, 'e', -1, bits)) || n.equals(strconv.FormatFloat(f, 'e', digits-1, bits))
}

// IsFloat reports whether the number reads back the same after being stored as a float of 64 bits.
func (n Number) IsFloat() bool {
	if len(n.Whole)+len(n.Fraction) <= FloatDigits {
		return true
	}
	f, err := strconv.ParseFloat(n.String(), 64)
	return err == nil && n.equals(strconv.FormatFloat(f, 'e', -1, 64))
}

func (n Number) equals(text string) bool {
	other, _ := ParseNumber(text)
	return other.WithPlaces(0).String() == n.WithPlaces(0).String()
}

// Compare returns -1, 0 or 1.
func (n Number) Compare(other Number) int {
	a, _ := new(big.Rat).SetString(n.String())
	b, _ := new(big.Rat).SetString(other.String())
	return a.Cmp(b)
}

// FloatValue is the value of a binary number of 32 or 64 bits.
func FloatValue(f float64, bits int) Value {
	var room [32]byte
	return Value{Float, string(appendFloat(room[:0], f, bits))}
}

func appendFloat(to []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(to, "Infinity"...)
	case math.IsInf(f, -1):
		return append(to, "-Infinity"...)
	case size >= 1e21 || size < 1e-6 && f != 0:
		return strconv.AppendFloat(to, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(to, f, 'f', -1, bits)
}

func isNonFinite(text string) bool {
	return text == "NaN" || text == "Infinity" || text == "-Infinity"
}
