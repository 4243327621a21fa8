package parquetfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/bitpacked"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// maxPageBytes bounds what is unpacked at once. Pages are usually of 1 MiB, and DuckDB's of up to 100.
const maxPageBytes = 512 << 20

// pages reads a column chunk with the library's encodings and codecs. Its own reader of pages
// lacks Hadoop's LZ4, has no bound on a page, and takes all the memory there is on a damaged one in LZ4_RAW.
type pages struct {
	element                      format.SchemaElement
	maxDefinition, maxRepetition byte
	from                         *bufio.Reader
	codec                        format.CompressionCodec
	// left counts the chunk's entries after this page.
	left             int64
	packed, unpacked []byte

	// The rest is the page. It has either indexes of the dictionary, or values.
	entries                  int
	definitions, repetitions []byte
	isIndexed                bool
	indexes                  []int32
	values                   values
}

// values are primitives as they are stored. Which of the fields holds them depends on their type.
type values struct {
	count int
	raw   encoding.Values
	// flags has a byte for each boolean.
	flags  []byte
	int32s []int32
	int64s []int64
	// text is cut at the offsets, or else into pieces of a size.
	text    string
	offsets []uint32
	size    int
}

func (v *values) integer(i int) int64 {
	if v.int64s != nil {
		return v.int64s[i]
	}
	return int64(v.int32s[i])
}

func (v *values) bytes(i int) string {
	if v.size > 0 {
		return v.text[i*v.size:][:v.size]
	}
	return v.text[v.offsets[i]:v.offsets[i+1]]
}

func (p *pages) open(file *io.SectionReader, column columnChunk) {
	chunk := column.MetaData
	start := chunk.DataPageOffset
	if offset := chunk.DictionaryPageOffset; offset > 0 && (offset < start || start == 0) {
		start = offset
	}
	if p.from == nil {
		p.from = bufio.NewReader(nil)
	}
	// The count of entries ends the chunk, since old writers gave too small a size.
	p.from.Reset(io.NewSectionReader(file, start, file.Size()-start))
	p.codec, p.left = chunk.Codec, chunk.NumValues
}

// next reads a page. A dictionary has values, and no entries.
func (p *pages) next() (isDictionary bool, err error) {
	var header format.PageHeader
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(p.from)).Decode(&header); err != nil {
		return false, errors.New("a page's header is damaged: " + err.Error()) // It may be io.EOF, which would end the rows.
	}
	size := int(header.UncompressedPageSize)
	if max(size, int(header.CompressedPageSize), int(header.DataPageHeader.V.NumValues), int(header.DataPageHeaderV2.V.NumValues)) > maxPageBytes {
		return false, fmt.Errorf("a page is larger than %d MiB", maxPageBytes>>20)
	}
	p.packed = resize(p.packed, int(header.CompressedPageSize))
	if _, err := io.ReadFull(p.from, p.packed); errors.Is(err, io.EOF) {
		return false, io.ErrUnexpectedEOF
	} else if err != nil {
		return false, err
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(p.packed) {
		return false, errors.New("a page is damaged, as its checksum shows")
	}
	switch p.entries = 0; header.Type {
	case format.DictionaryPage:
		var data []byte
		if data, err = p.unpack(p.packed, size); err == nil {
			err = p.decodeValues(data, format.Plain, int(header.DictionaryPageHeader.V.NumValues))
		}
	case format.DataPage:
		err = p.readVersion1(header.DataPageHeader.V, size)
	case format.DataPageV2:
		err = p.readVersion2(header.DataPageHeaderV2.V, size)
	}
	if errors.Is(err, io.EOF) || p.entries < 0 {
		err = io.ErrUnexpectedEOF
	}
	p.left -= int64(p.entries)
	return header.Type == format.DictionaryPage, err
}

func resize(buffer []byte, size int) []byte { return slices.Grow(buffer[:0], size)[:size] }

func (p *pages) readVersion1(header format.DataPageHeader, size int) error {
	data, err := p.unpack(p.packed, size)
	if err != nil {
		return err
	}
	p.entries = int(header.NumValues)
	cutLevels := func(into *[]byte, highest byte, how format.Encoding) (err error) {
		if highest == 0 {
			return nil
		}
		length := (p.entries*bits.Len8(highest) + 7) / 8
		if how != format.BitPacked {
			length, data = int(binary.LittleEndian.Uint32(data)), data[4:]
		}
		*into, err = p.decodeLevels(*into, data[:length], highest, how)
		data = data[length:]
		return err
	}
	if err := cutLevels(&p.repetitions, p.maxRepetition, header.RepetitionLevelEncoding); err != nil {
		return err
	}
	if err := cutLevels(&p.definitions, p.maxDefinition, header.DefinitionLevelEncoding); err != nil {
		return err
	}
	return p.decodeValues(data, header.Encoding, p.present())
}

func (p *pages) readVersion2(header format.DataPageHeaderV2, size int) (err error) {
	p.entries = int(header.NumValues)
	middle := int(header.RepetitionLevelsByteLength)
	end := middle + int(header.DefinitionLevelsByteLength)
	if p.repetitions, err = p.decodeLevels(p.repetitions, p.packed[:middle], p.maxRepetition, format.RLE); err != nil {
		return err
	}
	if p.definitions, err = p.decodeLevels(p.definitions, p.packed[middle:end], p.maxDefinition, format.RLE); err != nil {
		return err
	}
	data := p.packed[end:]
	if header.IsCompressed.V || !header.IsCompressed.Valid {
		if data, err = p.unpack(data, size-end); err != nil {
			return err
		}
	}
	return p.decodeValues(data, header.Encoding, p.present())
}

func (p *pages) decodeLevels(into, data []byte, highest byte, how format.Encoding) ([]byte, error) {
	switch {
	case highest == 0:
		return nil, nil
	case how == format.BitPacked:
		return (&bitpacked.Encoding{BitWidth: bits.Len8(highest)}).DecodeLevels(into, data)
	}
	levels, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).DecodeLevels(into, data)
	if err == nil && len(levels) < p.entries {
		err = errors.New("a page has too few levels")
	}
	return levels, err
}

// present counts the entries that have a value.
func (p *pages) present() int {
	if p.maxDefinition == 0 {
		return p.entries
	}
	return bytes.Count(p.definitions[:p.entries], []byte{p.maxDefinition})
}

func (p *pages) decodeValues(data []byte, how format.Encoding, count int) (err error) {
	v := &p.values
	v.count, p.isIndexed = count, how == format.PlainDictionary || how == format.RLEDictionary //nolint:staticcheck // Older writers still name it.
	switch {
	case count == 0:
		return nil
	case p.isIndexed && data[0] == 0: // Indexes of no bits may be left out.
		p.indexes = append(p.indexes[:0], make([]int32, count)...)
		return nil
	case p.isIndexed:
		p.indexes, err = parquet.RLEDictionary.DecodeInt32(p.indexes, data)
		return err
	case p.element.Type.V == format.Boolean && how == format.RLE:
		v.flags, err = (&rle.Encoding{BitWidth: 1}).DecodeLevels(v.flags, data[4:])
		return err
	case p.element.Type.V == format.Boolean:
		v.flags = v.flags[:0]
		for i := range count {
			v.flags = append(v.flags, data[i/8]>>(i%8)&1)
		}
		return nil
	}
	stored := physicalType(p.element)
	buffer, offsets := v.raw.Data()
	buffer = slices.Grow(buffer[:0], len(data))
	if v.raw, err = stored.Decode(stored.NewValues(buffer, offsets[:0]), data, parquet.LookupEncoding(how)); err != nil {
		return err
	}
	switch buffer, v.offsets = v.raw.Data(); p.element.Type.V {
	case format.Int32:
		v.int32s = v.raw.Int32()
	case format.Int64:
		v.int64s = v.raw.Int64()
	case format.FixedLenByteArray:
		v.text, v.size = string(buffer), stored.Length()
	case format.ByteArray:
		v.text = string(buffer)
	}
	return nil
}

func physicalType(e format.SchemaElement) parquet.Type {
	if e.Type.V == format.FixedLenByteArray {
		return parquet.FixedLenByteArrayType(int(e.TypeLength.V))
	}
	return [...]parquet.Type{
		format.Int32: parquet.Int32Type, format.Int64: parquet.Int64Type, format.Int96: parquet.Int96Type,
		format.Float: parquet.FloatType, format.Double: parquet.DoubleType, format.ByteArray: parquet.ByteArrayType,
	}[e.Type.V]
}

func (p *pages) unpack(packed []byte, size int) (_ []byte, err error) {
	if p.codec == format.Uncompressed || len(packed) == 0 {
		return slices.Clip(packed), nil
	}
	switch p.unpacked = resize(p.unpacked, size); p.codec {
	case format.Lz4, format.Lz4Raw:
		if p.codec == format.Lz4Raw || !unpackHadoop(p.unpacked, packed) {
			var n int
			n, err = lz4.UncompressBlock(packed, p.unpacked)
			p.unpacked = p.unpacked[:max(n, 0)]
		}
	default:
		p.unpacked, err = parquet.LookupCompressionCodec(p.codec).Decode(p.unpacked[:0], packed)
	}
	if err == nil && len(p.unpacked) != size {
		err = fmt.Errorf("a page unpacks to %d bytes, not %d", len(p.unpacked), size)
	}
	return slices.Clip(p.unpacked), err
}

// unpackHadoop reads LZ4 blocks that each follow their two sizes. Other writers gave the codec's name to a bare block.
func unpackHadoop(into, packed []byte) bool {
	for len(packed) >= 8 {
		size, length := int(binary.BigEndian.Uint32(packed)), int(binary.BigEndian.Uint32(packed[4:]))
		if packed = packed[8:]; size > len(into) || length > len(packed) {
			return false
		}
		if n, err := lz4.UncompressBlock(packed[:length], into[:size]); err != nil || n != size {
			return false
		}
		into, packed = into[size:], packed[length:]
	}
	return len(into) == 0 && len(packed) == 0
}
