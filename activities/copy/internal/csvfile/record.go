package csvfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/internal/table"
)

// A dialect is how records are written.
type dialect struct {
	delimiter string
	// quote is empty if fields are never quoted.
	quote string
	// padded is set if spaces around a delimiter are layout.
	padded bool
}

// A parser is a grid.Source of records as RFC 4180 has them. A quote inside an unquoted field is text.
// It remembers quotes, which tell empty text from NULL. encoding/csv forgets them.
type parser struct {
	dialect
	lines *lines.Reader
	// start is the line on which the last record began, and raw is its lines.
	start   int
	raw     []string
	cells   []table.Value
	scratch []byte
	arena   table.Arena
}

func (p *parser) Next() (grid.Record, error) {
	line, err := p.lines.Next()
	if err != nil {
		return grid.Record{}, err
	}
	p.start, p.raw = p.lines.Number, append(p.raw[:0], line)
	record := grid.Record{Place: table.Line(p.start)}
	cells := p.cells[:0]
	for more := true; more; {
		cell := table.Value{Kind: table.Untyped}
		if p.padded {
			line = strings.TrimLeft(line, " ")
		}
		if p.quote != "" && line != "" && line[0] == p.quote[0] {
			cell.Kind = table.Text
			if cell.Text, line, err = p.unquote(line[1:]); err != nil {
				return record, err
			}
		}
		var bare string
		if end := p.fieldEnd(line); end >= 0 {
			bare, line = line[:end], line[end+len(p.delimiter):]
		} else {
			bare, more = trimEnding(line), false
		}
		switch {
		case cell.Kind == table.Text && bare != "" && strings.Trim(bare, " ") != "":
			return record, p.strayText(len(cells) + 1)
		case cell.Kind == table.Text:
		case p.padded:
			cell.Text = strings.TrimRight(bare, " ")
		default:
			cell.Text = bare
		}
		cells = append(cells, cell)
	}
	p.cells, record.Cells = cells, cells
	return record, nil
}

func (p *parser) fieldEnd(line string) int {
	if len(p.delimiter) == 1 {
		return strings.IndexByte(line, p.delimiter[0])
	}
	return strings.Index(line, p.delimiter)
}

func trimEnding(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

// unquote reads up to the closing quote, over as many lines as it takes.
func (p *parser) unquote(line string) (text, rest string, err error) {
	quote := p.quote[0]
	for p.scratch = p.scratch[:0]; ; {
		end := strings.IndexByte(line, quote)
		switch {
		case end < 0:
			p.scratch = append(p.scratch, line...)
			if line, err = p.lines.Next(); errors.Is(err, io.EOF) || len(p.scratch) > lines.MaxLength {
				return "", "", fmt.Errorf("line %d: a quote is never closed: if quotes are only text in this file, set from.quote: none", p.start)
			} else if err != nil {
				return "", "", err
			}
			if len(p.raw) < maxRawLines {
				p.raw = append(p.raw, line)
			}
		case end+1 < len(line) && line[end+1] == quote:
			p.scratch, line = append(p.scratch, line[:end+1]...), line[end+2:]
		case len(p.scratch) == 0:
			return line[:end], line[end+1:], nil
		default:
			p.scratch = append(p.scratch, line[:end]...)
			return p.arena.Text(p.scratch), line[end+1:], nil
		}
	}
}

// maxRawLines bounds what is kept of a record to show if it is bad.
const maxRawLines = 10_000

// strayText is a bad row only if the record clearly ends with its first line.
func (p *parser) strayText(field int) error {
	err := fmt.Errorf("line %d: text follows the closing quote of field %d: double any quote inside a field, or set from.quote or from.delimiter", p.start, field)
	if len(p.raw) > 1 || strings.Count(p.raw[0], p.quote)%2 != 0 {
		return err
	}
	return p.badRow(err)
}

func (p *parser) badRow(err error) error {
	return &table.BadRow{Place: table.Line(p.start), Text: trimEnding(strings.Join(p.raw, "")), Err: err}
}

func (p *parser) Misfit(r grid.Record, width int) error {
	return p.badRow(fmt.Errorf("line %d has %d fields, not %d, when split at %q: mend the line, or set from.delimiter, from.header_line or from.footer_lines", p.start, len(r.Cells), width, p.delimiter))
}

func (p *parser) HasMore(count int) bool { return p.lines.HasMore(count, " \t\r\n"+p.delimiter) }
