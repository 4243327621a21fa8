package parquetfile

import (
	"bytes"
	"io"
	"math"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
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
