package dag

import (
	"io"
	"os"
)

// ReadFile reads a file for Parse. It stops one byte past MaxFileSize, which is enough to refuse it.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, MaxFileSize+1))
}
