// Package archive reads and writes files that are compressed with gzip or Zstandard, or are in a zip archive.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
)

// The extensions that tell a packing.
const Gzip, Zstd, Zip = ".gz", ".zst", ".zip"

// Split returns a name without the extension of its packing, and that extension in lower case, which is empty if there is none.
func Split(name string) (inner, packing string) {
	switch extension := strings.ToLower(path.Ext(name)); extension {
	case Gzip, Zstd, Zip:
		return name[:len(name)-len(extension)], extension
	}
	return name, ""
}

// File is content that can be read from its start any number of times.
type File struct {
	// Name has no extension of a packing.
	Name string
	// Plain is nil if the file is packed.
	Plain *io.SectionReader
	Open  func() (io.ReadCloser, error)
}

// Single is a file that is not a zip archive.
func Single(ctx context.Context, name string, content *io.SectionReader, limit *Limit) File {
	inner, packing := Split(name)
	if packing == "" {
		return File{inner, content, func() (io.ReadCloser, error) { return io.NopCloser(fromStart(ctx, content)), nil }}
	}
	return File{Name: inner, Open: func() (io.ReadCloser, error) {
		if content.Size() == 0 { // Even no rows pack to some bytes.
			return nil, errors.New("it is empty")
		}
		return limit.guard(ctx, content, func(packed io.Reader) (io.ReadCloser, error) { return unpack(packing, packed) })
	}}
}

// maxWindow is twice that of zstd --long.
const maxWindow = 256 << 20

func unpack(packing string, packed io.Reader) (io.ReadCloser, error) {
	if packing == Gzip {
		return gzip.NewReader(packed)
	}
	r, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	return r.IOReadCloser(), nil
}

// A reader counts what it has read, and stops when its context ends.
type reader struct {
	ctx context.Context
	io.ReadCloser
	count int64
}

func fromStart(ctx context.Context, content *io.SectionReader) *reader {
	return &reader{ctx: ctx, ReadCloser: io.NopCloser(io.NewSectionReader(content, 0, content.Size()))}
}

func (r *reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.ReadCloser.Read(p)
	r.count += int64(n)
	return n, err
}

// Member is a file in a zip archive.
type Member struct {
	File
	// Size is what it unpacks to. Reading fails at a byte more.
	Size uint64
}

// Members lists the files of a zip archive, without those that macOS and Office leave beside them.
func Members(ctx context.Context, content *io.SectionReader) (members []Member, err error) {
	all, err := zip.NewReader(content, content.Size())
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("it is not a zip archive, or is cut short")
	} else if err != nil {
		return nil, err
	}
	for _, file := range all.File {
		name := strings.ReplaceAll(file.Name, `\`, "/")
		if base := path.Base(name); strings.HasSuffix(name, "/") || strings.HasPrefix(name, "__MACOSX/") || base[0] == '.' || strings.HasPrefix(base, "~$") {
			continue
		}
		members = append(members, Member{Size: file.UncompressedSize64, File: File{Name: strings.ToValidUTF8(name, "?"), Open: func() (io.ReadCloser, error) {
			const encrypted = 1
			if file.Flags&encrypted != 0 {
				return nil, errors.New("it has a password")
			}
			content, err := file.Open()
			if errors.Is(err, zip.ErrAlgorithm) {
				return nil, fmt.Errorf("it is packed by method %d, and only Deflate can be read", file.Method)
			}
			return &reader{ctx: ctx, ReadCloser: content}, err
		}}})
	}
	return members, nil
}

// Pack returns a writer whose Close finishes the packing. A zip archive gets one member of that name.
func Pack(to io.Writer, packing, member string) (io.WriteCloser, error) {
	switch packing {
	case Gzip:
		return gzip.NewWriter(to), nil
	case Zstd:
		return zstd.NewWriter(to, zstd.WithEncoderConcurrency(2))
	}
	all := zip.NewWriter(to)
	w, err := all.CreateHeader(&zip.FileHeader{Name: member, Method: zip.Deflate, Modified: time.Now()})
	return struct {
		io.Writer
		io.Closer
	}{w, all}, err
}
