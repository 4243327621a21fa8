package jsonfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/internal/text/excerpt"
)

const blockBytes = 64 << 10

// A document gives the elements of an array, or else the values that follow each other in a file, holding few at a time.
type document struct {
	scanner
	text lines.Text
	// path is the keys that lead to the array.
	path []string
	// block is read up to at. linesBefore counts the line breaks before it.
	block           string
	at, linesBefore int
	buffer          []byte
	atEOF           bool

	started, inArray, finished bool
}

// A parser reads a value that starts at an index, and returns where it ends.
type parser func(text string, at int) (end int, err error)

// next returns the text of the next row, which parse has read, or io.EOF.
func (d *document) next(parse parser) (string, error) {
	c, err := d.peek()
	switch {
	case err != nil:
	case !d.started:
		d.started = true
		c, err = d.enter()
	case d.inArray && c != ']':
		err = d.pass(',')
		c = ','
	}
	if err == nil && d.inArray && c == ']' {
		d.inArray, d.finished = false, true
		d.at++
		if err = d.leave(); err == nil {
			c, err = d.peek()
		}
	}
	switch {
	case err != nil:
		return "", err
	case c == 0 && d.at == len(d.block) && !d.inArray:
		return "", io.EOF
	case d.finished:
		return "", d.fault(errSyntax, d.at)
	}
	return d.take(parse)
}

// enter goes to the first row, and returns its first character.
func (d *document) enter() (byte, error) {
	for _, want := range d.path {
		for separator := byte('{'); ; separator = ',' {
			if c, err := d.peek(); err == nil && c != separator && c != 0 {
				return 0, fmt.Errorf("the file has no key %q where from.rows_key names it", want)
			}
			key, err := d.key(separator)
			if err != nil {
				return 0, err
			}
			if key == want {
				break
			}
			if _, err := d.take(d.skip); err != nil {
				return 0, err
			}
		}
	}
	c, err := d.peek()
	if d.inArray = c == '['; d.inArray {
		d.at++
		return d.peek()
	} else if err == nil && len(d.path) > 0 {
		return 0, errors.New("from.rows_key does not lead to a list")
	}
	return c, err
}

// leave reads what follows the array, so that a file which is cut short there fails too.
func (d *document) leave() error {
	for depth := len(d.path); depth > 0; {
		if c, _ := d.peek(); c == '}' {
			d.at, depth = d.at+1, depth-1
		} else if _, err := d.key(','); err != nil {
			return err
		} else if _, err := d.take(d.skip); err != nil {
			return err
		}
	}
	return nil
}

func (d *document) key(separator byte) (key string, err error) {
	if err := d.pass(separator); err != nil {
		return "", err
	}
	_, err = d.take(func(text string, at int) (int, error) {
		v, end, err := d.value(text, at)
		if key = v.Text; text[at] != '"' {
			return at, errSyntax
		}
		return end, err
	})
	if err != nil {
		return "", err
	}
	return key, d.pass(':')
}

func (d *document) skip(text string, at int) (end int, err error) {
	_, end, err = d.value(text, at)
	return end, err
}

// peek passes any space, and returns the next character, or 0 at the end.
func (d *document) peek() (byte, error) {
	for {
		if d.at = skipSpace(d.block, d.at); d.at < len(d.block) {
			return d.block[d.at], nil
		} else if d.atEOF {
			return 0, nil
		} else if err := d.extend(); err != nil {
			return 0, err
		}
	}
}

func (d *document) pass(want byte) error {
	if c, err := d.peek(); err != nil {
		return err
	} else if c != want {
		return d.fault(faultAt(d.block, d.at), d.at)
	}
	d.at++
	return nil
}

// take parses the next value, again with more of the file if it could go on past the block.
func (d *document) take(parse parser) (string, error) {
	for {
		if _, err := d.peek(); err != nil {
			return "", err
		} else if d.at == len(d.block) {
			return "", d.fault(errShort, d.at)
		}
		end, err := parse(d.block, d.at)
		if (errors.Is(err, errShort) || err == nil && end == len(d.block)) && !d.atEOF {
			if err := d.extend(); err != nil {
				return "", err
			}
			continue
		} else if err != nil {
			return "", d.fault(err, end)
		}
		text := d.block[d.at:end]
		if err := d.text.Check(text, false); err != nil {
			return "", fmt.Errorf("line %d %w", d.line(d.at), err)
		}
		d.at = end
		return text, nil
	}
}

func (d *document) extend() error {
	rest := d.block[d.at:]
	if len(rest) >= lines.MaxLength {
		return fmt.Errorf("the value on line %d is longer than %d MiB: if it holds the rows, set from.rows_key", d.line(d.at), lines.MaxLength>>20)
	}
	d.linesBefore = d.line(d.at) - 1
	var err error
	d.buffer, err = lines.ReadMore(d.text, append(d.buffer[:0], rest...), max(blockBytes, len(rest)))
	d.block, d.at, d.atEOF = string(d.buffer), 0, errors.Is(err, io.EOF)
	if err != nil && !d.atEOF {
		return fmt.Errorf("after line %d: %w", d.linesBefore, err)
	}
	return nil
}

func (d *document) line(at int) int { return d.linesBefore + strings.Count(d.block[:at], "\n") + 1 }

func (d *document) fault(cause error, at int) error {
	if errors.Is(cause, errShort) {
		return fmt.Errorf("the file ends on line %d, before its JSON does", d.line(len(d.block)))
	}
	near, _, _ := strings.Cut(d.block[at:], "\n")
	if strings.HasPrefix(near, "\x00") { // UTF-16 with no byte order mark.
		return fmt.Errorf("line %d %w", d.line(at), d.text.Check(near, true))
	}
	return fmt.Errorf("line %d %w, at %q", d.line(at), cause, excerpt.Of(near, 30))
}
