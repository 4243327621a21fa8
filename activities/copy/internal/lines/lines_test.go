package lines

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func all(text io.Reader) (got []string, err error) {
	for r := NewReader(Decode(text, nil)); ; {
		line, err := r.Next()
		if err != nil {
			return got, err
		}
		got = append(got, line)
	}
}

func TestABlockMayEndAnywhereInALine(t *testing.T) {
	for _, length := range []int{256, blockBytes, 3 * blockBytes} {
		for shift := range 12 {
			want := []string{strings.Repeat("x", length-shift) + "\r\n", "é\r", "\r\n", "a\n", "b"}
			got, err := all(strings.NewReader(strings.Join(want, "")))
			require.ErrorIs(t, err, io.EOF)
			require.Equal(t, want, got)
		}
	}
}

func TestAFileThatIsCutShortGivesNoHalfLine(t *testing.T) {
	got, err := all(io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	require.Equal(t, []string{"a\n"}, got)
	require.True(t, errors.Is(err, io.ErrUnexpectedEOF), err)
}

func TestABadByteIsFoundOnItsLine(t *testing.T) {
	_, err := all(strings.NewReader(strings.Repeat("é\n", blockBytes) + "\xe9\n"))
	require.ErrorContains(t, err, "line 65537 is not UTF-8")
}
