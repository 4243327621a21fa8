// Package sqlfile reads a file of SQL alike for validation and for the step that runs it.
package sqlfile

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most bytes that a file may have.
const MaxSize = 16 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read takes UTF-8, or UTF-16 with a byte order mark, and any line ends. It gives UTF-8 with line feeds.
func Read(content io.Reader) (string, error) {
	source, err := io.ReadAll(io.LimitReader(content, MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(source) > MaxSize {
		return "", fmt.Errorf("it is larger than %d MiB: load data with copy", MaxSize>>20)
	}
	if source, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), source); err != nil {
		return "", err
	}
	text, number := lineEnds.Replace(string(source)), 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8", number)
		}
	}
	return text, nil
}

// Open is Read for a path.
func Open(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return Read(file)
}
