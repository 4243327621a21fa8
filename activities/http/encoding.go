package httpstep

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/rota/rota/activities"
)

// packedEndings gives the Content-Encoding that a file's name stands for.
var packedEndings = map[string]string{".gz": "gzip", ".tgz": "gzip", ".zst": "zstd", ".br": "br"}

func (in *input) savedCoding() string { return packedEndings[strings.ToLower(path.Ext(in.Save))] }

func (in *input) savesPacked() bool { return in.savedCoding() != "" }

// codings lists those of a response in the order in which they were applied.
func codings(response *http.Response) (all []string) {
	for _, name := range strings.Split(strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ",")), ",") {
		// Stores pass on whatever an upload said, such as utf-8, so only what names a way of packing counts.
		if name = strings.TrimPrefix(strings.TrimSpace(name), "x-"); slices.Contains([]string{"gzip", "deflate", "zstd", "br"}, name) {
			all = append(all, name)
		}
	}
	return all
}

// unpack undoes the Content-Encoding, but for the one that the name in save stands for: servers often send a .gz file so.
func (in *input) unpack(response *http.Response) (io.ReadCloser, error) {
	applied := codings(response)
	if len(applied) > 0 && applied[0] == in.savedCoding() {
		applied = applied[1:]
	}
	if len(applied) > 0 { // They describe other bytes than the step gives.
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
	}
	return unpackAll(response.Body, applied)
}

func unpackAll(body io.Reader, applied []string) (io.ReadCloser, error) {
	const most = 2
	if len(applied) > most {
		return nil, activities.NoRetry(fmt.Errorf("the response is packed %d times, and at most %d are undone", len(applied), most))
	}
	unpacked := io.NopCloser(body)
	for _, coding := range slices.Backward(applied) {
		packed := bufio.NewReader(unpacked)
		start, err := packed.Peek(2)
		if len(start) == 0 && errors.Is(err, io.EOF) { // HEAD and 304 have the header, and no body.
			break
		}
		if unpacked, err = unpacker(coding, packed, start); err != nil {
			return nil, fmt.Errorf("the response says that it is %s, but cannot be unpacked: %w", coding, err)
		}
	}
	return unpacked, nil
}

func unpacker(coding string, packed io.Reader, start []byte) (io.ReadCloser, error) {
	switch {
	case coding == "gzip":
		return gzip.NewReader(packed)
	case coding == "br":
		return io.NopCloser(brotli.NewReader(packed)), nil
	case coding == "zstd":
		decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case len(start) == 2 && start[0]&0x0f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0:
		return zlib.NewReader(packed)
	}
	return flate.NewReader(packed), nil // Some servers leave out zlib's header.
}
