package xlsxfile

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"
)

// maxOutlineBytes bounds the parts that are parsed whole, and maxSharedBytes the shared strings, which are kept in memory.
const maxOutlineBytes, maxSharedBytes = 64 << 20, 512 << 20

// An outline is what a workbook says of its sheets and their cells.
type outline struct {
	sheets []sheet
	// sharedPart is empty if there are no shared strings.
	sharedPart string
	// formats has an entry for each style.
	formats  []numberFormat
	from1904 bool
}

type sheet struct {
	name, part string
	isVisible  bool
}

// A book is the zip file of a workbook.
type book struct{ *zip.Reader }

func openBook(file *io.SectionReader) (book, error) {
	parts, err := zip.NewReader(file, file.Size())
	if !errors.Is(err, zip.ErrFormat) {
		return book{parts}, err
	}
	start := make([]byte, 4)
	if _, _ = file.ReadAt(start, 0); string(start) == "\xd0\xcf\x11\xe0" {
		return book{}, errors.New("it is an .xls workbook, or has a password: save it as .xlsx with none")
	}
	return book{}, errors.New("it is not an .xlsx workbook, or is cut short")
}

func (b book) part(name string) (*zip.File, error) {
	for _, file := range b.File {
		if strings.EqualFold(strings.ReplaceAll(file.Name, `\`, "/"), name) {
			return file, nil
		}
	}
	return nil, fmt.Errorf("it is not an .xlsx workbook, as it has no %s", name)
}

func (b book) open(name string) (io.ReadCloser, error) {
	file, err := b.part(name)
	if err != nil {
		return nil, err
	}
	return file.Open()
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

func relationshipsPart(of string) string {
	folder, name := path.Split(of)
	return folder + "_rels/" + name + ".rels"
}

// related maps the IDs and the types of a part's relationships to the parts that they name.
func (b book) related(to string) (map[string]string, error) {
	content, err := b.open(relationshipsPart(to))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var list struct{ Relationship []relationship }
	if err := xml.NewDecoder(io.LimitReader(content, maxOutlineBytes)).Decode(&list); err != nil {
		return nil, fmt.Errorf("%w: %s", errDamaged, err.Error())
	}
	parts := map[string]string{}
	for _, r := range list.Relationship {
		target, isAbsolute := strings.CutPrefix(r.Target, "/")
		if !isAbsolute {
			target = path.Join(path.Dir(to), target)
		}
		parts[r.ID], parts[path.Base(r.Type)] = target, target
	}
	return parts, nil
}

func (b book) readOutline() (o outline, err error) {
	defer func() { // A worker runs other steps too.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	root, err := b.related("")
	if err != nil {
		return o, err
	}
	main := root["officeDocument"]
	parts, err := b.related(main)
	if err != nil {
		return o, err
	}
	file, err := b.withOnly(map[string]string{"_rels/.rels": "_rels/.rels", main: main, "xl/styles.xml": parts["styles"]})
	if err != nil {
		return o, fmt.Errorf("%w: %s", errDamaged, err.Error())
	}
	defer file.Close()
	properties, err := file.GetWorkbookProps()
	if err != nil {
		return o, fmt.Errorf("%w: %s", errDamaged, err.Error())
	}
	o.sharedPart, o.from1904 = parts["sharedStrings"], properties.Date1904 != nil && *properties.Date1904
	for _, s := range file.WorkBook.Sheets.Sheet {
		o.sheets = append(o.sheets, sheet{s.Name, parts[s.ID], s.State == "" || s.State == "visible"})
	}
	for {
		style, err := file.GetStyle(len(o.formats))
		if err != nil { // There is no such style.
			return o, nil
		}
		o.formats = append(o.formats, formatOf(style))
	}
}

// withOnly gives excelize some parts, under the names that it looks for. It would unpack all the sheets at once.
func (b book) withOnly(parts map[string]string) (*excelize.File, error) {
	var small bytes.Buffer
	w := zip.NewWriter(&small)
	for as, name := range parts {
		if name == "" {
			continue
		}
		file, err := b.part(name)
		if err != nil {
			return nil, err
		}
		if file.UncompressedSize64 > maxOutlineBytes || file.CompressedSize64 > maxOutlineBytes {
			return nil, fmt.Errorf("%s is larger than %d MiB", name, maxOutlineBytes>>20)
		}
		renamed := *file
		renamed.Name = as
		if err := w.Copy(&renamed); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return excelize.OpenReader(&small)
}

// sharedStrings are the texts that cells refer to by their index.
type sharedStrings struct {
	all  string
	ends []uint32
}

func (s sharedStrings) at(i int) string {
	if i == 0 {
		return s.all[:s.ends[0]]
	}
	return s.all[s.ends[i-1]:s.ends[i]]
}

func (b book) readShared(part string) (shared sharedStrings, err error) {
	if part == "" {
		return shared, nil
	}
	content, err := b.open(part)
	if err != nil {
		return shared, err
	}
	defer content.Close()
	var all strings.Builder
	for s := (scanner{from: content}); ; {
		if err := s.next(); errors.Is(err, io.EOF) {
			return sharedStrings{all.String(), slices.Clip(shared.ends)}, nil
		} else if err != nil {
			return shared, err
		}
		if s.name != "si" || s.isEnd {
			continue
		}
		text, err := s.richText()
		if err != nil {
			return shared, err
		}
		if all.WriteString(text); all.Len()+4*len(shared.ends) > maxSharedBytes {
			return shared, fmt.Errorf("the workbook has more than %d MiB of text", maxSharedBytes>>20)
		}
		shared.ends = append(shared.ends, uint32(all.Len()))
	}
}
