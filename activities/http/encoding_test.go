package httpstep

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func packed(t *testing.T, coding, text string) []byte {
	var out bytes.Buffer
	raw, _ := flate.NewWriter(&out, flate.DefaultCompression)
	standard, _ := zstd.NewWriter(&out)
	w := map[string]io.WriteCloser{"gzip": gzip.NewWriter(&out), "deflate": zlib.NewWriter(&out), "Deflate": raw, "zstd": standard, "br": brotli.NewWriter(&out)}[coding]
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func serveAs(t *testing.T, status int, coding string, body []byte) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Encoding", coding)
		w.WriteHeader(status)
		_, _ = w.Write(body)
	})
}

func TestAResponseIsReadWhateverAcceptEncodingSays(t *testing.T) {
	for _, coding := range []string{"gzip", "deflate", "Deflate", "zstd", "br"} {
		url := serveAs(t, http.StatusOK, coding, packed(t, coding, `{"n":1}`))
		for _, headers := range []with{nil, {"Accept-Encoding": "gzip, deflate, br, zstd"}, {"Accept-Encoding": "identity"}} {
			result := try(t, with{"url": url, "headers": headers})
			require.NoError(t, result.Err, coding)
			assert.JSONEq(t, `{"n":1}`, string(result.Outputs.Body))
		}
		assert.NoError(t, try(t, with{"url": url, "method": "HEAD"}).Err, coding)
	}
	assert.NoError(t, try(t, with{"url": serveAs(t, http.StatusOK, "utf-8", []byte("{}"))}).Err)
	assert.ErrorContains(t, try(t, with{"url": serveAs(t, http.StatusBadRequest, "gzip", packed(t, "gzip", "no such day"))}).Err, "no such day")
}

func TestAPackedFileIsSavedAsItWasServed(t *testing.T) {
	file := packed(t, "gzip", "a,b\n")
	for _, test := range []struct {
		name, coding string
		body, want   []byte
	}{
		{"a.csv.gz", "gzip", file, file}, {"a.csv.GZ", "x-gzip", file, file}, {"a.csv.gz", "", file, file},
		{"a.csv.gz", "gzip, br", packed(t, "br", string(file)), file}, {"a.csv", "gzip", file, []byte("a,b\n")},
	} {
		path := filepath.Join(t.TempDir(), test.name)
		require.NoError(t, try(t, with{"url": serveAs(t, http.StatusOK, test.coding, test.body), "save": path}).Err)
		saved, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, test.want, saved, "%s as %s", test.name, test.coding)
	}
	path := filepath.Join(t.TempDir(), "a.csv")
	require.Error(t, try(t, with{"url": serveAs(t, http.StatusOK, "gzip", file[:len(file)-4]), "save": path}).Err)
	assert.NoFileExists(t, path)
}
