package xlsxfile

import (
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rota/rota/activities/copy/internal/lines"
)

const blockBytes = 64 << 10

var errDamaged = errors.New("the workbook is damaged")

// A scanner walks the tags of a sheet, or of its shared strings, ten times as fast as encoding/xml.
type scanner struct {
	from   io.Reader
	buffer []byte
	// rest is what is left of the block.
	rest string
	// err follows the block.
	err error

	// name is that of the tag last read, with no prefix. before is the text between it and the one before, still escaped.
	name, attributes, before string
	// isEnd marks </a>, and isEmpty <a/>.
	isEnd, isEmpty bool
}

func (s *scanner) extend() error {
	if s.err != nil {
		return s.err
	}
	if len(s.rest) >= lines.MaxLength {
		return fmt.Errorf("a cell is longer than %d MiB", lines.MaxLength>>20)
	}
	s.buffer, s.err = lines.ReadMore(s.from, append(s.buffer[:0], s.rest...), max(blockBytes, len(s.rest)))
	s.rest = string(s.buffer)
	return nil
}

// next reads a tag, or returns io.EOF.
func (s *scanner) next() error {
	for s.before = ""; ; {
		start := 0
		if s.rest == "" || s.rest[0] != '<' {
			start = strings.IndexByte(s.rest, '<')
		}
		end := -1
		if start >= 0 {
			end = tagEnd(s.rest[start:])
		}
		if end < 0 {
			if err := s.extend(); err != nil {
				return err
			}
			continue
		}
		tag := s.rest[start+1 : start+end]
		if tag == "" {
			return errDamaged
		}
		if s.before == "" {
			s.before = s.rest[:start]
		} else {
			s.before += s.rest[:start]
		}
		if s.rest = s.rest[start+end+1:]; tag[0] != '!' && tag[0] != '?' {
			s.split(tag)
			return nil
		}
		if text, ok := strings.CutPrefix(tag, "![CDATA["); ok {
			s.before += html.EscapeString(strings.TrimSuffix(text, "]]"))
		}
	}
}

// tagEnd returns the index of the > that ends what a text starts with, or -1.
func tagEnd(text string) int {
	if len(text) > 1 && text[1] == '!' {
		closer := "-->"
		if strings.HasPrefix(text, "<![") {
			closer = "]]>"
		}
		const opener = len("<!--")
		if at := strings.Index(text[min(opener, len(text)):], closer); at >= 0 {
			return opener + at + 2
		}
		return -1
	}
	for i := 1; i < len(text); i++ {
		switch c := text[i]; c {
		case '>':
			return i
		case '"', '\'':
			for i++; i < len(text) && text[i] != c; {
				i++
			}
		}
	}
	return -1
}

func (s *scanner) split(tag string) {
	if s.isEnd, s.isEmpty = tag[0] == '/', tag[len(tag)-1] == '/'; s.isEnd {
		tag = tag[1:]
	} else if s.isEmpty {
		tag = tag[:len(tag)-1]
	}
	start, end := 0, 0
	for ; end < len(tag) && tag[end] > ' '; end++ {
		if tag[end] == ':' {
			start = end + 1
		}
	}
	s.name, s.attributes = tag[start:end], tag[end:]
}

// attribute takes the next of the tag's attributes. The name is empty after the last.
func (s *scanner) attribute() (name, value string) {
	text, start := s.attributes, 0
	for start < len(text) && text[start] <= ' ' {
		start++
	}
	at := start
	for at < len(text) && text[at] > ' ' && text[at] != '=' {
		at++
	}
	name = text[start:at]
	for at < len(text) && text[at] != '"' && text[at] != '\'' {
		at++
	}
	for end := at + 1; end < len(text); end++ {
		if text[end] == text[at] {
			s.attributes = text[end+1:]
			return name, text[at+1 : end]
		}
	}
	return "", ""
}

func (s *scanner) find(attribute string) string {
	for {
		if name, value := s.attribute(); name == attribute || name == "" {
			return value
		}
	}
}

// inside reads a tag where the part must not end.
func (s *scanner) inside() error {
	err := s.next()
	if err != nil && errors.Is(err, io.EOF) {
		return errDamaged
	}
	return err
}

// skipTo passes quickly to the first place that has a word, or to the end.
func (s *scanner) skipTo(word string) error {
	for !strings.Contains(s.rest, word) {
		s.rest = s.rest[max(len(s.rest)-len(word), 0):]
		if err := s.extend(); err != nil {
			return err
		}
	}
	s.rest = s.rest[strings.Index(s.rest, word):]
	return nil
}

// richText reads the runs of the string whose tag was last read, without their phonetic guides.
func (s *scanner) richText() (string, error) {
	var first string
	var joined []byte
	for element, inGuide := s.name, false; !s.isEmpty && !s.isEnd || s.name != element; {
		if err := s.inside(); err != nil {
			return "", err
		}
		switch {
		case s.name == "rPh":
			inGuide = !s.isEnd && !s.isEmpty
		case s.name != "t" || !s.isEnd || inGuide:
		case first == "":
			first = s.before
		default:
			joined = append(joined, s.before...)
		}
	}
	return unescape(first + string(joined))
}

// codeUnits matches how a workbook writes the characters that XML cannot hold.
var codeUnits = regexp.MustCompile(`_x[dD][89abAB][0-9a-fA-F]{2}__x[dD][c-fC-F][0-9a-fA-F]{2}_|_x[0-9a-fA-F]{4}_`)

// references matches those of XML, which are fewer than HTML's and mean other characters from 128 to 159.
var references = regexp.MustCompile(`&(#x[0-9a-fA-F]+|#[0-9]+|[a-z]+);`)

var entities = strings.NewReplacer("\r\n", "\n", "\r", "\n", "&amp;", "&", "&lt;", "<", "&gt;", ">", "&quot;", `"`, "&apos;", "'")

func unescape(text string) (string, error) {
	var special byte
	for i := range len(text) {
		if c := text[i]; c == '&' || c == '_' || c == '\r' || c >= utf8.RuneSelf {
			special = c
		}
	}
	if special == 0 {
		return text, nil
	}
	if !utf8.ValidString(text) {
		return "", errDamaged
	}
	if !strings.Contains(text, "&#") {
		text = entities.Replace(text)
	} else {
		text = references.ReplaceAllStringFunc(strings.ReplaceAll(text, "\r\n", "\n"), func(reference string) string {
			digits, base := strings.Trim(reference, "&#;"), 10
			if digits[0] == 'x' {
				digits, base = digits[1:], 16
			}
			if code, err := strconv.ParseInt(digits, base, 32); err == nil {
				return string(rune(code))
			}
			return entities.Replace(reference)
		})
	}
	if !strings.Contains(text, "_x") {
		return text, nil
	}
	return codeUnits.ReplaceAllStringFunc(text, func(escaped string) string {
		var units []uint16
		for ; escaped != ""; escaped = escaped[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(escaped[2:6], 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	}), nil
}
