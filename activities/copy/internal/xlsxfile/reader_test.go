package xlsxfile

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/internal/table"
)

// A handmade workbook has its parts as other programs than excelize write them.
type handmade struct {
	// sheets are the contents of worksheet elements. They are named S1, S2 and so on.
	sheets             []string
	shared, properties string
	hidden             int
}

// Its styles are 1 for a date, 2 for a date and time, 3 for a time, 4 for a duration, and 5 for an amount.
func (h handmade) bytes(t testing.TB) []byte {
	const main, relations = "http://schemas.openxmlformats.org/spreadsheetml/2006/main", "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	relation := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type="%s/%s" Target=%q/>`, id, relations, kind, target)
	}
	parts := map[string]string{
		"_rels/.rels": "<Relationships xmlns=\"http://schemas.openxmlformats.org/package/2006/relationships\">" + relation("a", "officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/text.xml": "<sst>" + h.shared + "</sst>",
		"xl/styles.xml": `<styleSheet xmlns="` + main + `"><numFmts><numFmt numFmtId="164" formatCode="[$-409]d\-mmm\-yy\ h:mm;@"/><numFmt numFmtId="165" formatCode="#,##0.00 &quot;days&quot;;[Red]0"/></numFmts>` +
			`<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
	}
	sheets, related := "", relation("s", "styles", "styles.xml")+relation("t", "sharedStrings", "/xl/text.xml")
	for i, content := range h.sheets {
		name, state := fmt.Sprint("S", i+1), map[bool]string{true: "hidden", false: "visible"}[i+1 == h.hidden]
		sheets += fmt.Sprintf(`<sheet name=%q sheetId="%d" state=%q r:id=%[1]q/>`, name, i+1, state)
		related += relation(name, "worksheet", name+".xml")
		parts["xl/"+name+".xml"] = `<?xml version="1.0"?>` + "\r\n<worksheet>" + content + "</worksheet>"
	}
	parts["xl/workbook.xml"] = `<workbook xmlns="` + main + `" xmlns:r="` + relations + `">` + h.properties + "<sheets>" + sheets + "</sheets></workbook>"
	parts["xl/_rels/workbook.xml.rels"] = "<Relationships>" + related + "</Relationships>"
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for name, content := range parts {
		part, err := w.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, _ = io.WriteString(part, content)
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

// sheetOf makes cells of rows such as "a|1|". Digits are a number, and what starts with < is a cell as it is.
func sheetOf(rows ...string) string {
	var data strings.Builder
	for _, row := range rows {
		data.WriteString("<row>")
		for cell := range strings.SplitSeq(row, "|") {
			switch _, isNumber := table.ParseNumber(cell); {
			case cell == "":
				cell = "<c/>"
			case isNumber:
				cell = "<c><v>" + cell + "</v></c>"
			case cell[0] != '<':
				cell = `<c t="inlineStr"><is><t>` + cell + "</t></is></c>"
			}
			data.WriteString(cell)
		}
		data.WriteString("</row>")
	}
	return "<sheetData>" + data.String() + "</sheetData>"
}

func merged(ranges ...string) string {
	return `<mergeCells><mergeCell ref="` + strings.Join(ranges, `"/><mergeCell ref="`) + `"/></mergeCells>`
}

func open(file []byte, o Options) (table.Reader, error) {
	content := io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))
	o.Admit = func(uint64) error { return nil }
	layout, err := Inspect(content, o)
	if err != nil {
		return nil, err
	}
	return layout.Rows(content)
}

func read(file []byte, o Options) (string, error) {
	rows, err := open(file, o)
	if err != nil {
		return "", err
	}
	var objects []byte
	err = table.Each(rows, func(row []table.Value) error {
		objects = table.AppendObject(objects, rows.Columns(), row)
		return nil
	})
	return string(objects), err
}

func TestCellsAreReadAsStored(t *testing.T) {
	const shared = `<si><t>007</t></si><si/><si><r><rPr><b/></rPr><t xml:space="preserve">a &amp; </t></r><r><t>b_x000D_` + "\r\n" + `_x005F_x0041_&#150;</t></r><rPh><t>guide</t></rPh></si>`
	for cell, want := range map[string]string{
		`<c s="5"><v>19.899999999999999</v></c>`:                      "19.9",
		`<c><v>0.30000000000000004</v></c>`:                           "0.30000000000000004",
		`<c><v>1.2E+3</v></c>`:                                        "1200",
		`<c><v>9007199254740993</v></c>`:                              "9007199254740993",
		`<c s="1"><v>46418</v></c>`:                                   `"2027-01-31"`,
		`<c s="1"><v>46418.5</v></c>`:                                 `"2027-01-31 12:00:00"`,
		`<c s="2"><v>46418.374999999993</v></c>`:                      `"2027-01-31 09:00:00"`,
		`<c s="1"><v>59</v></c>`:                                      `"1900-02-28"`,
		`<c s="1"><v>61</v></c>`:                                      `"1900-03-01"`,
		`<c s="3"><v>0.375</v></c>`:                                   `"09:00:00"`,
		`<c s="4"><v>1.0625</v></c>`:                                  `"25:30:00"`,
		`<c t="d" s="1"><v>2027-01-31T00:00:00</v></c>`:               `"2027-01-31"`,
		`<c t="b"><v>1</v></c>`:                                       "true",
		`<c t="s" s="1"><v>0</v></c>`:                                 `"007"`,
		`<c t="s"><v>1</v></c>`:                                       `""`,
		`<c t="s"><v>2</v></c>`:                                       `"a & b\r\n_x0041_` + "\u0096" + `"`,
		`<c><f>IF(A2&gt;0,1/4)</f><v>0.25</v></c>`:                    "0.25",
		`<c t="str"><f t="shared" si="0"/><v>=1&lt;2</v></c>`:         `"=1<2"`,
		"<x:c\n t = 'str'><!-- > --><x:v><![CDATA[<&>]]></x:v></x:c>": `"<&>"`,
		`<c s="1"/>`: "null",
	} {
		got, err := read(handmade{sheets: []string{sheetOf("id|v", "1|"+cell)}, shared: shared}.bytes(t), Options{})
		assert.NoError(t, err, cell)
		assert.Equal(t, `{"id":1,"v":`+want+"}", got, cell)
	}
	got, err := read(handmade{sheets: []string{sheetOf("id|v", `1|<c s="1"><v>44956</v></c>`)}, properties: `<workbookPr date1904="1"/>`}.bytes(t), Options{})
	require.NoError(t, err)
	assert.Equal(t, `{"id":1,"v":"2027-01-31"}`, got)
}

func TestSheetsAsPeopleLayThemOut(t *testing.T) {
	clean, notes := sheetOf("region|n", "North|1", "North|2"), sheetOf("Read me", "Made by:|us")
	for name, book := range map[string]handmade{
		"titles and a margin": {sheets: []string{sheetOf("|Sales", "|Account:|12", "", "|region|n", "|North|1", "", "|North|2") + merged("B1:C1")}},
		"notes first":         {sheets: []string{notes, "<sheetData/>", clean}},
		"a description after": {sheets: []string{clean, sheetOf("column|meaning", "n|a count")}},
		"a hidden sheet":      {sheets: []string{sheetOf("a|b", "1|2"), clean}, hidden: 1},
		"merged down":         {sheets: []string{sheetOf("region|n", "North|1", "|2", "|") + merged("A2:A4")}},
		"a tall header":       {sheets: []string{sheetOf("region|Sales", "|n", "North|1", "North|2") + merged("A1:A2")}},
		"empty formulas":      {sheets: []string{sheetOf("region|n", "North|1", "North|2", `<c t="str"><f>""</f><v></v></c>`)}},
		"numbered rows":       {sheets: []string{strings.Replace(strings.Replace(clean, "<row>", `<row r="7">`, 1), "<c><v>2", `<c r="B9"><v>2`, 1)}},
	} {
		got, err := read(book.bytes(t), Options{})
		assert.NoError(t, err, name)
		assert.Equal(t, `{"region":"North","n":1}{"region":"North","n":2}`, got, name)
	}
	got, err := read(handmade{sheets: []string{sheetOf("shop|2026||2027|", "|Q1|Q2|Q1|Q2", "x|1|2|3|4") + merged("A1:A2", "B1:C1", "D1:E1")}}.bytes(t), Options{})
	require.NoError(t, err)
	assert.Equal(t, `{"shop":"x","2026 Q1":1,"2026 Q2":2,"2027 Q1":3,"2027 Q2":4}`, got)
}

func TestDoubtNamesTheCellAndTheOption(t *testing.T) {
	mergedNumber := []string{sheetOf("a|b", "5|x", "|y") + merged("A2:A3")}
	two := []string{sheetOf("a|b", "1|2"), sheetOf("c|d", "3|4")}
	for _, c := range []struct {
		sheets  []string
		fault   string
		option  Options
		settled string
	}{
		{two, "any of the sheets S1, S2: set from.sheet", Options{Sheet: "s2"}, `{"c":3,"d":4}`},
		{two, "set from.sheet", Options{Sheet: "1"}, `{"a":1,"b":2}`},
		{mergedNumber, "A2 is merged down to row 3: set from.merged_cells", Options{MergedCells: "repeat"}, `{"a":5,"b":"x"}{"a":5,"b":"y"}`},
		{mergedNumber, "from.merged_cells", Options{MergedCells: "once"}, `{"a":5,"b":"x"}{"a":null,"b":"y"}`},
		{[]string{sheetOf("a|b", `1|<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`)}, "row 2: cell B2 holds the error #DIV/0!", Options{ErrorsAsNull: true}, `{"a":1,"b":null}`},
		{[]string{sheetOf("a|b", "x|1", "", "Total|1")}, "row 4 could be a row of totals", Options{Options: grid.Options{FooterLines: new(1)}}, `{"a":"x","b":1}`},
		{[]string{sheetOf("1|x", "2|y")}, "row 1 does not look like a header", Options{Options: grid.Options{Columns: []string{"a", "b"}}}, `{"a":1,"b":"x"}{"a":2,"b":"y"}`},
		{[]string{sheetOf("a|b", `1|<c s="1"><v>0</v></c>`)}, `cell B2 ("0") has the format of a date`, Options{Options: grid.Options{NullText: "0"}}, `{"a":1,"b":null}`},
		{sheets: []string{sheetOf("a|b", `1|<c><f>A2</f><v/></c>`)}, fault: "cell B2 is a formula with no stored result"},
		{sheets: []string{sheetOf("a|b", `1|<c s="1"><v>60</v></c>`)}, fault: "but is none"},
		{sheets: []string{sheetOf("a|b", `1|<c t="s"><v>9</v></c>`)}, fault: "row 2: the workbook is damaged"},
		{sheets: []string{strings.TrimSuffix(sheetOf("a|b", "1|2"), "</row></sheetData>")}, fault: "damaged"},
		{sheets: []string{sheetOf(strings.Split("a|b"+strings.Repeat(",1|2", 300)+",1|2||note", ",")...)}, fault: "cell D302 has a value"},
		{sheets: []string{"<sheetData/>"}, fault: "there is no header row"},
	} {
		file := handmade{sheets: c.sheets}.bytes(t)
		_, err := read(file, Options{})
		assert.ErrorContains(t, err, c.fault)
		if c.settled != "" {
			got, err := read(file, c.option)
			assert.NoError(t, err, c.fault)
			assert.Equal(t, c.settled, got)
		}
	}
}

func TestAChangedByteFailsTheChecksum(t *testing.T) {
	file := handmade{sheets: []string{sheetOf("a|b", "x|12345")}}.bytes(t)
	_, err := read(bytes.Replace(file, []byte("12345"), []byte("12346"), 1), Options{})
	assert.ErrorContains(t, err, "checksum")
}

func TestNumberFormats(t *testing.T) {
	for want, codes := range map[numberFormat][]string{
		plain:     {"General", `0.00" m"`, `#,##0_);[Red](#,##0)`, "0.0E+00", "@", `[$$-409]#,##0`, `General\ "days"`, "0.00%"},
		date:      {"mmm-yy", `yyyy"年"m"月"`, "[$-F800]dddd, mmmm dd, yyyy", "mmmm"},
		dateTime:  {"yyyy-mm-dd hh:mm:ss.000", "m/d/yy h:mm AM/PM"},
		timeOfDay: {"h:mm AM/PM", "mm:ss.0"},
		duration:  {"[h]:mm", "[mm]:ss"},
	} {
		for _, code := range codes {
			assert.Equal(t, want, parseFormat(code), code)
		}
	}
}

func FuzzTextAgreesWithEncodingXML(f *testing.F) {
	f.Add("a &lt;&#x41;&#66;\r\n<![CDATA[&]]><!--> x -->é")
	f.Fuzz(func(t *testing.T, text string) {
		var want string
		if err := xml.Unmarshal([]byte("<t>"+text+"</t>"), &want); err != nil || strings.Contains(want, "_x") || strings.Count(text, "<") != strings.Count(text, "<![CDATA[")+strings.Count(text, "<!--") {
			t.Skip()
		}
		s := scanner{from: strings.NewReader(strings.Repeat(" ", blockBytes-12) + "<si><t>" + text + "</t></si>")}
		require.NoError(t, s.next())
		got, err := s.richText()
		require.NoError(t, err)
		require.Equal(t, strings.NewReplacer("\r", "", "\n", "").Replace(want), strings.NewReplacer("\r", "", "\n", "").Replace(got))
	})
}

func FuzzAnySheetEnds(f *testing.F) {
	f.Add(sheetOf("a|b", `1|<c r="B2" s="2" t="n"><v>5.5</v></c>`, "|x") + merged("A2:A3", "A1:B1"))
	f.Fuzz(func(t *testing.T, sheet string) {
		_, err := read(handmade{sheets: []string{sheet}}.bytes(t), Options{MergedCells: "repeat"})
		require.NotErrorIs(t, err, io.EOF)
	})
}
