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

	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/internal/table"
)

func open(text string, o Options) (*Reader, error) {
	o.Quote = `"`
	return NewReader(lines.NewReader(iotest.HalfReader(strings.NewReader(text)), nil), o)
}

// read gives the rows as JSON objects.
func read(text string, o Options) (string, error) {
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
		"empty columns":  ",id,name,note,\n,1,\"a, b\",,\n,2,5\" disk,\"\"\n",
	} {
		got, err := read(text, Options{})
		assert.NoError(t, err, name)
		assert.Equal(t, `{"id":"1","name":"a, b","note":null}{"id":"2","name":"5\" disk","note":""}`, got, name)
	}
}

func TestDoubtNamesTheLineAndTheOption(t *testing.T) {
	for _, c := range []struct {
		text, fault string
		option      Options
		settled     string
	}{
		{"a;b,c\n1;2,3\n", `line 1: both .* from.delimiter`, Options{Delimiter: ";"}, `{"a":"1","b,c":"2,3"}`},
		{"1,x\n", `line 1 does not look like a header.* from.columns`, Options{Columns: []string{"a", "b"}}, `{"a":"1","b":"x"}`},
		{"city,2027\nx,1\n", `line 1 .* from.header_line`, Options{HeaderLine: 1}, `{"city":"x","2027":"1"}`},
		{"name\nDoe, J\nRoe, R\n", `line 1 could be the header.* from.header_line`, Options{HeaderLine: 1, Delimiter: ";"}, `{"name":"Doe, J"}{"name":"Roe, R"}`},
		{"tags\na|b|c\nd|e|f\n", `line 1 could be the header`, Options{HeaderLine: 1, Delimiter: ","}, `{"tags":"a|b|c"}{"tags":"d|e|f"}`},
		{"Report\n\nname\nx\n", `line 1 could be the header.* line 3`, Options{HeaderLine: 3}, `{"name":"x"}`},
		{"By,me\na,b,c\n1,2,3\n", `line 2 has 3 fields, not 2.* from.header_line`, Options{HeaderLine: 2}, `{"a":"1","b":"2","c":"3"}`},
		{"a,A\n1,2\n", `line 1: two columns .* from.columns`, Options{HeaderLine: 1, Columns: []string{"a", "b"}}, `{"a":"1","b":"2"}`},
		{",a\n0,2\n", `line 2: field 1 has a value, but no name`, Options{HeaderLine: 1, Columns: []string{"i", "a"}}, `{"i":"0","a":"2"}`},
		{"a,b\ntotal,1\nx,2\n\nTotal,1\n,\n", `line 5 could be a row of totals.* from.footer_lines`, Options{FooterLines: new(1)}, `{"a":"total","b":"1"}{"a":"x","b":"2"}`},
		{"a,b\nTotal,1", `line 2 could be a row of totals`, Options{FooterLines: new(0)}, `{"a":"Total","b":"1"}`},
		{"a,b\nx,1\n,\nProvisional,\n", `line 4 could be a note.* from.footer_lines to 1 `, Options{FooterLines: new(1)}, `{"a":"x","b":"1"}`},
		{",a,b\n,x,1\n,Source: ONS,\n", `line 3 could be a note`, Options{FooterLines: new(0)}, `{"a":"x","b":"1"}{"a":"Source: ONS","b":null}`},
		{"a,b\nx,\nTotal,1\n\n\"See\nalso\",\n", `line 3 could be a row of totals.* from.footer_lines to 3 `, Options{FooterLines: new(3)}, `{"a":"x","b":null}`},
		{text: "a,b\n\"x\ny\",2\n3\n", fault: `line 4 has 1 fields, not 2`},
		{text: "a,b\n1,2\na,b\n", fault: `line 3 repeats`},
		{text: "a,b\n1,\"x\n2,y\n", fault: `line 2: a quote is never closed`},
		{text: "a,b\n1,\"x\"y\n", fault: `line 2: text follows the closing quote`},
		{text: "a,b\n1,caf\xe9\n", fault: `line 2 is not UTF-8.* from.encoding`},
		{text: "\n", fault: `no header`},
	} {
		_, err := read(c.text, Options{})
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
		_, err := read(text, Options{})
		assert.NoError(t, err, text)
	}
}

func TestNullOptions(t *testing.T) {
	got, err := read("a,b\nNA,\"NA\"\n1,\n", Options{NullText: "NA"})
	require.NoError(t, err)
	assert.Equal(t, `{"a":null,"b":"NA"}{"a":"1","b":""}`, got)
	got, err = read("a\nx\n\n", Options{KeepBlankRows: true})
	require.NoError(t, err)
	assert.Equal(t, `{"a":"x"}{"a":null}`, got)
}

// Whatever can be read is written so that it reads the same.
func FuzzReadAndWrite(f *testing.F) {
	f.Add("Title\r\n\r\na;b\r\n1;\"x\"\"\n\"\r\n;\"\"")
	f.Add("a, b\n 1, \"2\" \n")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := read(text, Options{})
		if err != nil || strings.Contains(want, "\uFEFF") || strings.Contains(want, `\u0000`) {
			t.Skip()
		}
		r, _ := open(text, Options{})
		var written strings.Builder
		require.NoError(t, Write(&written, r, ",", ""))
		if want == "" || strings.HasPrefix(written.String(), "sep=") {
			t.Skip()
		}
		got, err := read(written.String(), Options{Delimiter: ",", HeaderLine: 1, FooterLines: new(0), KeepBlankRows: true})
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
		p := parser{lines: lines.NewReader(strings.NewReader(text), nil), delimiter: ",", quote: `"`}
		for record, err := p.next(); !errors.Is(err, io.EOF); record, err = p.next() {
			require.NoError(t, err)
			var texts []string
			for _, f := range record {
				texts = append(texts, f.text)
			}
			if len(record) > 1 || record[0] != (field{}) { // encoding/csv skips empty lines.
				got = append(got, texts)
			}
		}
		require.Equal(t, want, got)
	})
}
