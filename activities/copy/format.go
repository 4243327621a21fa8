package copystep

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/rota/rota/activities/copy/internal/archive"
	"github.com/rota/rota/activities/copy/internal/xlsxfile"
	"github.com/rota/rota/internal/location"
)

var (
	formats = map[string]string{".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".parquet": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx"}
	quotes  = map[string]string{"": `"`, `"`: `"`, "'": "'", "none": ""}
)

func isJSON(format string) bool { return format == "json" || format == "jsonl" }

func (p place) isZip() bool {
	_, packing := archive.Split(p.File)
	return packing == archive.Zip
}

func (p place) extension() string {
	inner, _ := archive.Split(p.File)
	return strings.ToLower(filepath.Ext(inner))
}

// format is empty if it cannot be told.
func (p place) format() string { return cmp.Or(p.Format, formats[p.extension()]) }

// onlyFor refuses the keys that are given, unless the file may be of one of the formats.
func (p place) onlyFor(f *faults, side, what string, formats []string, given map[string]bool) {
	suits := p.File != "" && (p.format() == "" || isTemplate(p.Format) || slices.Contains(formats, p.format()))
	for key, isGiven := range given {
		f.addIf(isGiven && !suits, side+"."+key, "is only for "+what)
	}
}

func (p place) checkFormat(f *faults, side string) {
	isToldLater := side == "from" && (location.IsPattern(p.File) || p.isZip())
	f.addIf(p.File != "" && p.format() == "" && !isToldLater, side+".file", "must end in .csv, .tsv, .json, .jsonl, .ndjson, .parquet or .xlsx, with or without .gz, .zst or .zip, unless format is set")
	f.addIf(p.Format != "" && p.File == "", side+".format", "is only for a file")
	p.onlyFor(f, side, "a CSV or JSON file", []string{"csv", "json", "jsonl"}, map[string]bool{"encoding": p.Encoding != ""})
	p.onlyFor(f, side, "a CSV file", []string{"csv"}, map[string]bool{"delimiter": p.Delimiter != "", "null_text": p.NullText != "" && side == "to"})
	p.onlyFor(f, side, "a workbook", []string{"xlsx"}, map[string]bool{"sheet": p.Sheet != ""})
	_, err := p.encoding()
	f.add(side+".encoding", err)
	f.addIf(utf8.RuneCountInString(p.delimiter()) > 1 || strings.ContainsAny(p.Delimiter, "\"\r\n"), side+".delimiter", "must be one character, or tab")
	f.addIf(strings.ContainsAny(p.NullText, "\"\r\n,"+p.delimiter()), side+".null_text", "cannot hold a quote, a delimiter or a line break")
	if side == "to" {
		f.addIf(p.extension() == ".xlsm", "to.file", "cannot be .xlsm, since it would have no macros: write .xlsx")
		f.add("to.sheet", xlsxfile.CheckSheetName(p.Sheet))
	}
}

func (o origin) checkLayout(f *faults) {
	o.onlyFor(f, "from", "a CSV file", []string{"csv"}, map[string]bool{"quote": o.Quote != ""})
	o.onlyFor(f, "from", "a CSV file or a workbook", []string{"csv", "xlsx"}, map[string]bool{
		"null_text": o.NullText != "" && o.DB == "", "header_line": o.HeaderLine != 0, "footer_lines": o.FooterLines != nil,
		"columns": o.Columns != nil, "keep_blank_rows": o.KeepBlankRows,
	})
	o.onlyFor(f, "from", "a workbook", []string{"xlsx"}, map[string]bool{"merged_cells": o.MergedCells != "", "errors_as_null": o.ErrorsAsNull})
	o.onlyFor(f, "from", "a JSON file, other than JSON Lines", []string{"json"}, map[string]bool{"rows_key": o.RowsKey != ""})
	_, known := quotes[o.Quote]
	f.addIf(!known, "from.quote", `must be ", ' or none`)
	f.addIf(o.Member != "" && !o.isZip() && !location.IsPattern(o.File), "from.member", "is only for a .zip file")
	f.addIf(!doublestar.ValidatePattern(o.Member), "from.member", "must be a name, or a pattern such as *.csv")
	f.addIf(o.MaxUnpacked != "" && o.File == "", "from.max_unpacked", "is only for a file")
	f.addIf(o.MaxUnpacked != "" && o.maxUnpacked() == 0, "from.max_unpacked", "must be a size such as 50GB")
}

// maxUnpacked is 0 if none is set.
func (o origin) maxUnpacked() uint64 {
	size, _ := humanize.ParseBytes(o.MaxUnpacked)
	return size
}

// delimiter is empty if nothing names one.
func (p place) delimiter() string {
	if p.Delimiter == "tab" || p.Delimiter == `\t` {
		return "\t"
	}
	return p.Delimiter
}

// encoding is nil for UTF-8.
func (p place) encoding() (encoding.Encoding, error) {
	found, err := htmlindex.Get(cmp.Or(p.Encoding, "utf-8"))
	switch {
	case err != nil:
		return nil, errors.New("must name an encoding, such as windows-1252, utf-16le, shift_jis or gb18030")
	case found == unicode.UTF8:
		return nil, nil
	}
	return found, nil
}
