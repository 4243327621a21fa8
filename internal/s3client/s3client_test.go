package s3client_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/rclonetest"
	"github.com/rota/rota/internal/s3client"
)

func TestAnUploadInPartsIsWholeOrAbsent(t *testing.T) {
	server := rclonetest.S3(t)
	client, err := s3client.New(t.Context(), s3client.Config{Endpoint: server.Endpoint, AccessKeyID: server.AccessKeyID, SecretAccessKey: server.SecretAccessKey})
	require.NoError(t, err)
	data := make([]byte, 17<<20)
	rand.Read(data)

	broken := errors.New("the source broke")
	require.ErrorIs(t, s3client.Upload(t.Context(), client, server.Bucket, "big", io.MultiReader(bytes.NewReader(data), iotest.ErrReader(broken))), broken)
	require.NoFileExists(t, filepath.Join(server.Dir, "big"))

	require.NoError(t, s3client.Upload(t.Context(), client, server.Bucket, "big", io.MultiReader(bytes.NewReader(data))))
	stored, err := os.ReadFile(filepath.Join(server.Dir, "big"))
	require.NoError(t, err)
	require.True(t, bytes.Equal(data, stored))

	var once sync.Once
	server.After(1<<20, func() (drop bool) { once.Do(func() { drop = true }); return drop })
	rand.Read(data)
	require.NoError(t, s3client.Upload(t.Context(), client, server.Bucket, "big", io.MultiReader(bytes.NewReader(data))), "a part that breaks is sent again")
	require.True(t, server.Files(t)["big"] == string(data))
}
