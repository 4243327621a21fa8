package csvfile

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/internal/table"
)

// testOptions has the fields of Options side by side.
type testOptions struct {
	Delimiter, NullText string
	HeaderLine          int
	Columns             []string
	KeepBlankRows       bool
	FooterLines         *int
}

func decode(text string) lines.Text {
	return lines.Decode(iotest.HalfReader(strings.NewReader(text)), nil)
}

func open(text string, o testOptions) (table.Reader, error) {
	cells := grid.Options{NullText: o.NullText, HeaderLine: o.HeaderLine, Columns: o.Columns, KeepBlankRows: o.KeepBlankRows, FooterLines: o.FooterLines}
	layout, err := Inspect(decode(text), Options{Options: cells, Delimiter: o.Delimiter, Quote: `"`})
	if err != nil {
		return nil, err
	}
	return layout.Rows(decode(text)), nil
}

// read gives the rows as JSON objects.
func read(text string, o testOptions) (string, error) {
	r, err := open(text, o)
	if err != nil {
		return "", err
	}
	var objects []byte
	err = table.Each(r, func(row []table.Value) error {
		objects = table.AppendObject(objects, r.Columns(), row)
		return nil
	})
	return string(objects), err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "id,name,note\n1,\"a, b\",\n2,5\" disk,\"\"\n"
	for name, text := range map[string]string{
		"clean":          clean,
		"BOM":            "\uFEFF" + clean,
		"UTF-16":         "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"CRLF":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(clean, "\n", "\r"),
		"no final break": strings.TrimSuffix(clean, "\n"),
		"blank rows":     "\n" + strings.ReplaceAll(clean, "\n", "\n\n,,\n  \n"),
		"title":          "Orders\n" + clean,
		"padded titles":  "Orders; all,,\n2027-01-01,,\n,,\n" + clean,
		"semicolons":     "Orders, all\nid;name;note\n1;a, b;\n2;5\" disk;\"\"\n",
		"tabs":           "id\tname\tnote\n1\ta, b\t\n2\t\"5\"\" disk\"\t\"\"\n",
		"sep line":       "sep=:\nid:name:note\n1:a, b:\n2:5\" disk:\"\"\n",
		"spaces":         "id, name, note\n1, \"a, b\", \n2, 5\" disk, \"\"\n",
		"details above":  "Account:,12\n# all, in euros, net, to date\n\n" + clean,
		"rows end in ,":  "id,name,note\n1,\"a, b\",,\n2,5\" disk,\"\",\n",
		"empty columns":  ",id,name,note,\n,1,\"a, b\",,\n,2,5\" disk,\"\"\n",
	} {
		got, err := read(text, testOptions{})
		assert.NoError(t, err, name)
		assert.Equal(t, `{"id":"1","name":"a, b","note":null}{"id":"2","name":"5\" disk","note":""}`, got, name)
	}
}

func TestOrdinaryHeadersGetNames(t *testing.T) {
	for text, want := range map[string]string{
		",name,n\n0,a,5\n":                    "column_1,name,n",
		"\"\",\"x\"\n\"1\",2.5\n":             "column_1,x",
		",a\nx,y\nz,w\n":                      "column_1,a",
		"id,,n,\n1,x,2,\n":                    "id,column_2,n",
		"a,A,a_2,a\n1,2,3,4\n":                "a,A_3,a_2,a_4",
		"city,2027\nx,1\n":                    "city,2027",
		"country,2019,2020\nx,2019,15\n":      "country,2019,2020",
		"id,name,5,10\n1,x,2,3\n":             "id,name,5,10",
		",0,1,2\n0,7,8,9\n":                   "column_1,0,1,2",
		"shop,2027-01-01,2027-01-02\nx,1,2\n": "shop,2027-01-01,2027-01-02",
		"a,,b\n" + strings.Repeat("1,,2\n", 25_000) + "1,late,2\n": "a,column_2,b",
	} {
		r, err := open(text, testOptions{})
		require.NoError(t, err, want)
		assert.Equal(t, want, strings.Join(table.Names(r.Columns()), ","))
		assert.NoError(t, table.Each(r, func([]table.Value) error { return nil }), want)
	}
}

func TestReadingGoesOnAfterABadRow(t *testing.T) {
	r, err := open("a,b\n1,2\n\"x\ny\"\n3,\"4\"5\n6,7\n", testOptions{})
	require.NoError(t, err)
	var got []string
	for row, err := r.Read(); !errors.Is(err, io.EOF); row, err = r.Read() {
		if bad, ok := errors.AsType[*table.BadRow](err); ok {
			got = append(got, bad.Place.String()+" "+bad.Text)
		} else if assert.NoError(t, err) {
			got = append(got, row[0].Text)
		}
	}
	assert.Equal(t, []string{"1", "line 3 \"x\ny\"", `line 5 3,"4"5`, "6"}, got)
}

func TestDoubtNamesTheLineAndTheOption(t *testing.T) {
	for _, c := range []struct {
		text, fault string
		option      testOptions
		settled     string
	}{
		{"a;b,c\n1;2,3\n", `line 1: both .* from.delimiter`, testOptions{Delimiter: ";"}, `{"a":"1","b,c":"2,3"}`},
		{"1,x\n", `line 1 does not look like a header.* from.columns`, testOptions{Columns: []string{"a", "b"}}, `{"a":"1","b":"x"}`},
		{"name\nDoe, J\nRoe, R\n", `line 1 could be the header.* from.header_line`, testOptions{HeaderLine: 1, Delimiter: ";"}, `{"name":"Doe, J"}{"name":"Roe, R"}`},
		{"tags\na|b|c\nd|e|f\n", `line 1 could be the header`, testOptions{HeaderLine: 1, Delimiter: ","}, `{"tags":"a|b|c"}{"tags":"d|e|f"}`},
		{"Report\n\nname\nx\n", `line 1 could be the header.* line 3`, testOptions{HeaderLine: 3}, `{"name":"x"}`},
		{"By,me\na,b,c\n1,2,3\n", `line 2 has 3 fields, not 2.* from.header_line`, testOptions{HeaderLine: 2}, `{"a":"1","b":"2","c":"3"}`},
		{"a,b\ntotal,1\nx,2\n\nTotal,1\n,\n", `line 5 could be a row of totals.* from.footer_lines`, testOptions{FooterLines: new(1)}, `{"a":"total","b":"1"}{"a":"x","b":"2"}`},
		{"a,b\nTotal,1", `line 2 could be a row of totals`, testOptions{FooterLines: new(0)}, `{"a":"Total","b":"1"}`},
		{"a,b\nx,1\n,\nProvisional,\n", `line 4 could be a note.* from.footer_lines to 1 `, testOptions{FooterLines: new(1)}, `{"a":"x","b":"1"}`},
		{",a,b\n,x,1\n,Source: ONS,\n", `line 3 could be a note`, testOptions{FooterLines: new(0)}, `{"a":"x","b":"1"}{"a":"Source: ONS","b":null}`},
		{"a,b\nx,\nTotal,1\n\n\"See\nalso\",\n", `line 3 could be a row of totals.* from.footer_lines to 3 `, testOptions{FooterLines: new(3)}, `{"a":"x","b":null}`},
		{"North,1999\nSouth,250\n", `line 1 does not look like a header`, testOptions{HeaderLine: 1}, `{"North":"South","1999":"250"}`},
		{"1999,2001\n2003,2004\n", `line 1 does not look like a header`, testOptions{Columns: []string{"a", "b"}}, `{"a":"1999","b":"2001"}{"a":"2003","b":"2004"}`},
		{"Sales,May,,\na,b,c,d\nw,x,y,z\nw,x,y,z\n", `line 1 could be the header.* line 2`, testOptions{}, ""},
		{"By,me\n\na,n\nx,1\n", `line 1 could be the header.* line 3`, testOptions{HeaderLine: 3}, `{"a":"x","n":"1"}`},
		{text: "x,NA,5\ny,1,6\n", fault: `line 1 does not look like a header`},
		{text: "a,b\n1,x,\n2,y\n", fault: `line 2 has 3 fields`},
		{text: "a,b\n\"x\ny\",2\n3\n", fault: `line 4 has 1 fields, not 2`},
		{text: "a,b\n1,2\na,b\n", fault: `line 3 repeats`},
		{text: "a,b\n1,\"x\n2,y\n", fault: `line 2: a quote is never closed`},
		{text: "a,b\n1,\"x\"y\n", fault: `line 2: text follows the closing quote`},
		{text: "a,b\n1,caf\xe9\n", fault: `line 2 is not UTF-8.* from.encoding`},
		{text: "\n", fault: `no header`},
	} {
		_, err := read(c.text, testOptions{})
		require.Error(t, err, c.text)
		assert.Regexp(t, c.fault, err.Error())
		if c.settled != "" {
			got, err := read(c.text, c.option)
			assert.NoError(t, err)
			assert.Equal(t, c.settled, got)
		}
	}
}

func TestASparseRowIsNotAFooter(t *testing.T) {
	for _, text := range []string{"a,b\nx,1\ny,\n", "a,b\n1,x\n\n2,\n", "a,b\nx,1\n\nNote: y,\nz,2\n"} {
		_, err := read(text, testOptions{})
		assert.NoError(t, err, text)
	}
}

func TestNullOptions(t *testing.T) {
	got, err := read("a,b\nNA,\"NA\"\n1,\n", testOptions{NullText: "NA"})
	require.NoError(t, err)
	assert.Equal(t, `{"a":null,"b":"NA"}{"a":"1","b":""}`, got)
	got, err = read("a\nx\n\n", testOptions{KeepBlankRows: true})
	require.NoError(t, err)
	assert.Equal(t, `{"a":"x"}{"a":null}`, got)
}

// Whatever can be read is written so that it reads the same.
func FuzzReadAndWrite(f *testing.F) {
	f.Add("Title\r\n\r\na;b\r\n1;\"x\"\"\n\"\r\n;\"\"")
	f.Add("a, b\n 1, \"2\" \n")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := read(text, testOptions{})
		if err != nil || strings.Contains(want, "\uFEFF") || strings.Contains(want, `\u0000`) {
			t.Skip()
		}
		r, _ := open(text, testOptions{})
		var written strings.Builder
		require.NoError(t, Write(&written, r, ",", ""))
		if want == "" || strings.HasPrefix(written.String(), "sep=") {
			t.Skip()
		}
		got, err := read(written.String(), testOptions{Delimiter: ",", HeaderLine: 1, FooterLines: new(0), KeepBlankRows: true})
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func FuzzParserAgreesWithEncodingCSV(f *testing.F) {
	f.Add("a,\"b,\"\"\n\"\n\n,c")
	f.Fuzz(func(t *testing.T, text string) {
		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		want, err := reference.ReadAll()
		if err != nil || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00\uFEFF") {
			t.Skip()
		}
		var got [][]string
		p := parser{lines: lines.NewReader(decode(text)), dialect: dialect{delimiter: ",", quote: `"`}}
		for record, err := p.Next(); !errors.Is(err, io.EOF); record, err = p.Next() {
			require.NoError(t, err)
			var texts []string
			for _, f := range record.Cells {
				texts = append(texts, f.Text)
			}
			if len(texts) > 1 || record.Cells[0] != (table.Value{Kind: table.Untyped}) { // encoding/csv skips empty lines.
				got = append(got, texts)
			}
		}
		require.Equal(t, want, got)
	})
}
