package parquetfile

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A footer has only what reading needs. The rest is mostly statistics, and some writers get it wrong.
type footer struct {
	Schema     []format.SchemaElement `thrift:"2,required"`
	RowGroups  []rowGroup             `thrift:"4,required"`
	Encryption *struct{}              `thrift:"8,optional"`
}

type rowGroup struct {
	Columns []columnChunk `thrift:"1,required"`
	NumRows int64         `thrift:"3,required"`
}

type columnChunk struct {
	FilePath string `thrift:"1,optional"`
	MetaData struct {
		Codec                format.CompressionCodec `thrift:"4,required"`
		NumValues            int64                   `thrift:"5,required"`
		DataPageOffset       int64                   `thrift:"9,required"`
		DictionaryPageOffset int64                   `thrift:"11,optional"`
	} `thrift:"3,optional"`
}

// annotations tell a logical type that the library does not know from none at all.
type annotations struct {
	Schema []struct {
		LogicalType *struct{} `thrift:"10,optional"`
	} `thrift:"2,required"`
}

type element struct {
	format.SchemaElement
	hasUnknownType bool
}

var errEncrypted = errors.New("it is encrypted")

func readFooter(file *io.SectionReader) ([]rowGroup, []element, error) {
	tail := make([]byte, 8)
	if _, err := file.ReadAt(tail, max(file.Size()-8, 0)); err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return nil, nil, errEncrypted
	case magic != "PAR1" || size > min(file.Size()-12, maxPageBytes):
		return nil, nil, errors.New("it does not end as such a file does, so it is cut short or is something else")
	}
	data := make([]byte, size)
	if _, err := file.ReadAt(data, file.Size()-8-size); err != nil {
		return nil, nil, err
	}
	var f footer
	var a annotations
	for _, into := range []any{&f, &a} {
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(data)).Decode(into); err != nil {
			return nil, nil, errors.New("its footer is damaged: " + err.Error()) // It may be io.EOF, which would end the rows.
		}
	}
	if f.Encryption != nil {
		return nil, nil, errEncrypted
	}
	elements := make([]element, len(f.Schema))
	for i, e := range f.Schema {
		elements[i] = element{e, e.LogicalType.Value == nil && a.Schema[i].LogicalType != nil}
	}
	return f.RowGroups, elements, nil
}
