package parquetfile

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/table"
)

func read[Row any](t *testing.T, row Row) (object string, err error) {
	var file bytes.Buffer
	require.NoError(t, parquet.Write(&file, []Row{row}))
	r, err := NewReader(io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len())))
	if err != nil {
		return "", err
	}
	values, err := r.Read()
	return string(table.AppendObject(nil, r.Columns(), values)), err
}

func TestTypesThatOtherWritersUse(t *testing.T) {
	got, err := read(t, struct {
		Small  int8
		U32    uint32
		U64    uint64
		Single float32
		Cents  int32    `parquet:",decimal(2:9)"`
		Millis int64    `parquet:",timestamp(millisecond)"`
		Noon   int32    `parquet:",time(millisecond)"`
		ID     [16]byte `parquet:",uuid"`
		Spark  deprecated.Int96
	}{-1, math.MaxUint32, math.MaxUint64, 0.1, -5, -1, 43200000, [16]byte{15: 1}, deprecated.Int96{1, 0, 2440589}})
	require.NoError(t, err)
	assert.Equal(t, `{"Small":-1,"U32":4294967295,"U64":18446744073709551615,"Single":0.1,"Cents":-0.05,"Millis":"1969-12-31T23:59:59.999Z",`+
		`"Noon":"12:00:00","ID":"00000000-0000-0000-0000-000000000001","Spark":"1970-01-02 00:00:00.000000001"}`, got)
}

type point struct {
	X    *int32   `parquet:"x,optional"`
	Tags []string `parquet:"tags,list"`
}

type nestedRow struct {
	Bare   []int32          `parquet:"bare"`
	Points []point          `parquet:"points,list"`
	Grid   [][]int32        `parquet:"grid,list"`
	ByID   map[int32]string `parquet:"by_id"`
	Maybe  *point           `parquet:"maybe,optional"`
}

var nested = nestedRow{[]int32{1, 2}, []point{{new(int32(1)), []string{"a", "b"}}, {}}, [][]int32{{1}, {}, {2, 3}}, map[int32]string{7: "x"}, nil}

func TestNestedColumnsAreJSON(t *testing.T) {
	got, err := read(t, nested)
	require.NoError(t, err)
	assert.Equal(t, `{"bare":[1,2],"points":[{"x":1,"tags":["a","b"]},{"x":null,"tags":[]}],"grid":[[1],[],[2,3]],"by_id":{"7":"x"},"maybe":null}`, got)
}

func readAll(file []byte) (objects []byte, err error) {
	r, err := NewReader(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
	if err != nil {
		return nil, err
	}
	err = table.Each(r, func(row []table.Value) error {
		objects = table.AppendObject(objects, r.Columns(), row)
		return nil
	})
	return objects, err
}

func TestEveryCodecEncodingAndPageVersion(t *testing.T) {
	type row struct {
		Delta int64   `parquet:",delta"`
		Dict  *string `parquet:",optional,dict"`
		Split float64 `parquet:",split"`
		Flag  bool
		List  []string `parquet:",list"`
	}
	var rows []row
	for i := range 1500 {
		rows = append(rows, row{int64(i * i), []*string{nil, new("a"), new("b")}[i%3], float64(i) / 4, i%7 == 0, slices.Repeat([]string{"x"}, i%4)})
	}
	var want []byte
	for _, r := range rows {
		object, _ := json.Marshal(r)
		want = append(want, object...)
	}
	for _, codec := range []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw} {
		for _, version := range []int{1, 2} {
			var file bytes.Buffer
			require.NoError(t, parquet.Write(&file, rows, parquet.Compression(codec), parquet.DataPageVersion(version), parquet.PageBufferSize(1000), parquet.MaxRowsPerRowGroup(700)))
			got, err := readAll(file.Bytes())
			require.NoError(t, err, codec)
			require.Equal(t, string(want), string(got), codec)
		}
	}
}

func TestHadoopsLZ4(t *testing.T) {
	block, err := parquet.Lz4Raw.Encode(nil, bytes.Repeat([]byte("ab"), 50))
	require.NoError(t, err)
	framed := append([]byte{0, 0, 0, 100, 0, 0, 0, byte(len(block))}, block...)
	for size, packed := range map[int][]byte{100: block, 200: slices.Concat(framed, framed)} {
		got, err := (&pages{codec: format.Lz4}).unpack(packed, size)
		require.NoError(t, err)
		assert.Equal(t, bytes.Repeat([]byte("ab"), size/2), got)
	}
	_, err = (&pages{codec: format.Lz4Raw}).unpack(framed, 100)
	assert.Error(t, err)
}

func TestATypeThatCannotBeReadIsNamed(t *testing.T) {
	for name, node := range map[string]parquet.Node{"BSON": parquet.BSON(), "VARIANT": parquet.Variant(), "GEOMETRY": parquet.Geometry("")} {
		var file bytes.Buffer
		require.NoError(t, parquet.NewWriter(&file, parquet.NewSchema("rows", parquet.Group{"a": parquet.Group{"b": node}})).Close())
		_, err := readAll(file.Bytes())
		assert.ErrorContains(t, err, `column "a.b" has the type `+name)
	}
}

func FuzzDamageIsAnError(f *testing.F) {
	var file bytes.Buffer
	require.NoError(f, parquet.Write(&file, []nestedRow{nested, {}}))
	f.Add(file.Bytes())
	f.Fuzz(func(t *testing.T, file []byte) {
		objects, err := readAll(file)
		require.NotErrorIs(t, err, io.EOF)
		for decoder := json.NewDecoder(bytes.NewReader(objects)); decoder.More(); {
			require.NoError(t, decoder.Decode(new(json.RawMessage)))
		}
	})
}
