// Package lines reads a text file line by line, whatever ends its lines.
package lines

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLength bounds a line or a record, so that a stray quote cannot fill the memory.
const MaxLength = 64 << 20

const blockBytes = 64 << 10

// Text is a file decoded to UTF-8, which Check must still pass.
type Text struct {
	io.Reader
	decoded bool
}

// Decode reads text in an encoding, where nil is UTF-8. A byte order mark overrides it.
func Decode(file io.Reader, from encoding.Encoding) Text {
	buffered := bufio.NewReader(file)
	if first, err := buffered.Peek(1); from == nil && err == nil && first[0] < utf8.RuneSelf {
		return Text{Reader: buffered}
	} else if err != nil { // Peek has taken the error.
		return Text{Reader: failed{err}}
	}
	// UTF-8's own decoder would replace bad bytes, and they are to be refused.
	return Text{transform.NewReader(buffered, unicode.BOMOverride(cmp.Or(from, encoding.Nop).NewDecoder())), from != nil}
}

type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

var (
	errNotUTF8     = errors.New("is not UTF-8 text: set from.encoding, for example to windows-1252 or utf-16le")
	errNotEncoding = errors.New("is not in the encoding that from.encoding names")
	errTooLong     = fmt.Errorf("is longer than %d MiB", MaxLength>>20)
)

// Check refuses a part of the text that is in another encoding. The error reads on from the part's place.
func (t Text) Check(part string, isFirst bool) error {
	switch {
	case t.decoded && strings.Contains(part, "\uFFFD"):
		return errNotEncoding
	case !utf8.ValidString(part), isFirst && strings.Contains(part, "\x00"):
		return errNotUTF8
	}
	return nil
}

// Reader gives lines. Many share one allocation.
type Reader struct {
	// Number is that of the line last read, from 1.
	Number int
	text   Text
	// ahead is whole lines that have passed Check, and partial the start of the one after them.
	ahead   string
	partial []byte
	hasCR   bool
	// err follows ahead.
	err error
}

// NewReader reads from the start of the text.
func NewReader(text Text) *Reader { return &Reader{text: text} }

// Next returns a line with its ending, or io.EOF.
func (r *Reader) Next() (string, error) {
	if r.ahead == "" && !r.extend() {
		return "", r.failure()
	}
	line := r.ahead[:r.lineEnd(r.ahead)]
	r.ahead = r.ahead[len(line):]
	r.Number++
	return line, nil
}

func (r *Reader) lineEnd(text string) int {
	if !r.hasCR {
		return cmp.Or(strings.IndexByte(text, '\n')+1, len(text))
	}
	// Two searches for a byte are far faster than one for either. The window keeps a search short if its byte never comes.
	for start := 0; start < len(text); start += 256 {
		window := text[start:min(start+256, len(text))]
		lf := strings.IndexByte(window, '\n')
		if lf >= 0 {
			window = window[:lf]
		}
		if cr := strings.IndexByte(window, '\r'); cr >= 0 && !strings.HasPrefix(text[start+cr+1:], "\n") {
			return start + cr + 1
		}
		if lf >= 0 {
			return start + lf + 1
		}
	}
	return len(text)
}

func (r *Reader) failure() error {
	switch {
	case errors.Is(r.err, io.EOF):
		return io.EOF
	case errors.Is(r.err, errNotUTF8), errors.Is(r.err, errNotEncoding), errors.Is(r.err, errTooLong):
		return fmt.Errorf("line %d %w", r.Number+1, r.err)
	}
	return fmt.Errorf("after line %d: %w", r.Number, r.err)
}

// extend adds lines to those ahead, and reports whether there were any.
func (r *Reader) extend() bool {
	if r.err != nil {
		return false
	}
	block, atStart := r.readBlock(), r.Number == 0 && r.ahead == ""
	r.hasCR = r.hasCR || strings.IndexByte(block, '\r') >= 0
	if atStart || r.text.Check(block, false) != nil {
		for start, end := 0, 0; start < len(block); start = end {
			end = start + r.lineEnd(block[start:])
			if err := r.text.Check(block[start:end], atStart && start == 0); err != nil {
				block, r.err = block[:start], err
			}
		}
	}
	r.ahead += block
	return block != ""
}

// readBlock returns whole lines, and none only with an error.
func (r *Reader) readBlock() string {
	for size := max(blockBytes, len(r.ahead)); r.err == nil; size = len(r.partial) {
		r.partial, r.err = ReadMore(r.text, r.partial, size)
		end := len(r.partial)
		if !errors.Is(r.err, io.EOF) { // A CR at the very end may be half of CRLF.
			end = bytes.LastIndexAny(bytes.TrimSuffix(r.partial, []byte("\r")), "\r\n") + 1
		}
		if end > 0 {
			block := string(r.partial[:end])
			r.partial = r.partial[:copy(r.partial, r.partial[end:])]
			return block
		}
		if len(r.partial) >= MaxLength {
			r.err = errTooLong
		}
	}
	return ""
}

// Peek returns a reader of the next lines, up to count of them, and leaves them to be read here.
func (r *Reader) Peek(count int) *Reader {
	end := 0
	for ; count > 0 && end < MaxLength; count-- {
		if end == len(r.ahead) && !r.extend() {
			return &Reader{Number: r.Number, ahead: r.ahead, hasCR: r.hasCR, err: r.err}
		}
		end += r.lineEnd(r.ahead[end:])
	}
	return &Reader{Number: r.Number, ahead: r.ahead[:end], hasCR: r.hasCR, err: io.EOF}
}

// HasMore reports whether more than count of the lines that are left hold anything but the blank characters.
func (r *Reader) HasMore(count int, blank string) bool {
	for start, end := 0, 0; count >= 0; start = end {
		if start == len(r.ahead) && !r.extend() {
			return !errors.Is(r.err, io.EOF)
		}
		if end = start + r.lineEnd(r.ahead[start:]); strings.TrimLeft(r.ahead[start:end], blank) != "" {
			count--
		}
	}
	return true
}

// ReadMore appends count bytes, or fewer with an error. Unlike io.ReadFull, it keeps the end of a file apart from one that is cut short.
func ReadMore(from io.Reader, to []byte, count int) (_ []byte, err error) {
	to = slices.Grow(to, count)
	for want := len(to) + count; err == nil && len(to) < want; {
		var n int
		n, err = from.Read(to[len(to):want])
		to = to[:len(to)+n]
	}
	return to, err
}
