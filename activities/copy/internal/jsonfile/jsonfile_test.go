package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/internal/table"
)

func open(text string, o Options) (table.Reader, error) {
	layout, err := Inspect(lines.Decode(strings.NewReader(text), nil), o)
	if err != nil {
		return nil, err
	}
	return layout.Rows(lines.Decode(strings.NewReader(text), nil)), nil
}

func read(text string, o Options) (string, error) {
	rows, err := open(text, o)
	if err != nil {
		return "", err
	}
	var written strings.Builder
	err = WriteLines(&written, rows)
	return written.String(), err
}

func TestEveryLayoutGivesTheSameRows(t *testing.T) {
	const first, second = `{"a": 1.10, "b": "\u00e9\n"}`, `{"c": [1, {"d": "]"}], "a": null}`
	for text, o := range map[string]Options{
		"[" + first + "," + second + "]":                           {},
		"\uFEFF [\r\n " + first + " ,\r\n " + second + "\r\n]\r\n": {Lines: true},
		first + "\n\n" + second:                                    {Lines: true},
		first + " " + second:                                       {},
		`{"n": [2], "x": {"rows": [` + first + "," + second + `], "y": 1}, "z": {}}`: {RowsKey: "x.rows"},
	} {
		got, err := read(text, o)
		require.NoError(t, err, text)
		assert.Equal(t, `{"a":1.10,"b":"é\n","c":null}`+"\n"+`{"a":null,"b":null,"c":[1,{"d":"]"}]}`+"\n", got, text)
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for text, fault := range map[string]string{
		"[{\"a\": 1},\n{\"a\": 2}":   "the file ends on line 2, before its JSON does",
		"[{\"a\": 1},\n]":            `line 2 is not JSON, at "]"`,
		"[{\"a\": 1}]\n[{\"a\": 2}]": "line 2 is not JSON",
		"[{\"a\": 1},\n{\"a\": 01}]": `line 2 is not JSON, at "01}]"`,
		"[{\"a\": \"\xe9\"}]":        "line 1 is not UTF-8",
		`[{"a": 1}, [1]]`:            "row 2 is not a JSON object",
		`{"data": [{"a": 1}]}`:       `under "data": set from.rows_key`,
	} {
		_, err := read(text, Options{})
		assert.ErrorContains(t, err, fault, text)
	}
	for text, fault := range map[string]string{`{"a": []}`: `no key "data"`, `{"data": 1}`: "does not lead to a list", `{"data": [{"a": 1}], "more": tr`: "before its JSON does"} {
		_, err := read(text, Options{RowsKey: "data"})
		assert.ErrorContains(t, err, fault, text)
	}
	_, err := read("{\n\"a\": 1\n}", Options{Lines: true})
	assert.ErrorContains(t, err, "set from.format: json")
}

func TestABadLineAddsNoColumn(t *testing.T) {
	rows, err := open("{\"junk\": 1, \n{\"a\": 1}", Options{Lines: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, table.Names(rows.Columns()))
	_, err = rows.Read()
	assert.True(t, table.IsBadRow(err), err)
	row, err := rows.Read()
	require.NoError(t, err)
	assert.Equal(t, []table.Value{{Kind: table.Int, Text: "1"}}, row)
}

func TestABlockMayEndAnywhereInARow(t *testing.T) {
	const row = `{"n":-12.5e3,"s":"\ud83d\ude00é\"","t":true,"x":[{}]}`
	for shift := range len(row) + 4 {
		got, err := read("["+strings.Repeat(" ", blockBytes-shift)+row+","+row+"]", Options{})
		require.NoError(t, err, shift)
		require.Equal(t, strings.Repeat(`{"n":-12.5e3,"s":"😀é\"","t":true,"x":[{}]}`+"\n", 2), got, shift)
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	f.Add(`[{"a": -1.5e+3, "b": "x\u00e9\t\u2028 and more than eight", "c": {"d": [null]}}, {"e": false}]`)
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.HasPrefix(text, "[") {
			t.Skip()
		}
		decode := func(data string) (objects []map[string]any, err error) {
			decoder := json.NewDecoder(strings.NewReader(data))
			decoder.UseNumber()
			err = decoder.Decode(&objects)
			return objects, err
		}
		var written bytes.Buffer
		rows, err := open(text, Options{})
		if err == nil {
			err = WriteArray(&written, rows)
		}
		if isValid := json.Valid([]byte(text)) && utf8.ValidString(text); !isValid || err != nil {
			require.Error(t, err)
			require.False(t, errors.Is(err, io.EOF))
			require.True(t, !isValid || !strings.Contains(err.Error(), "line "), err)
			return
		}
		want, err := decode(text)
		require.NoError(t, err)
		got, err := decode(written.String())
		require.NoError(t, err)
		require.Len(t, got, len(want))
		for i, object := range got {
			for key, value := range want[i] {
				require.Equal(t, value, object[key], fmt.Sprint(i, key))
			}
		}
	})
}
