package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
)

// ErrMismatch says that what was read is not the content that a file's hash stands for.
var ErrMismatch = errors.New("its content does not match its hash")

// Describe reads a regular file's content to its end.
func Describe(path string, mode fs.FileMode, content io.Reader) (File, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, content)
	return File{Path: path, Hash: hex.EncodeToString(sum.Sum(nil)), Size: size, Mode: mode.Perm()}, err
}

// Verified reads the file's content, and no more, from a stream. It holds the last bytes back if the hash is wrong,
// so that no reader takes wrong or partial content for the whole.
func (f File) Verified(stream io.Reader) io.Reader {
	return &verifier{file: f, stream: stream, left: f.Size, sum: sha256.New()}
}

type verifier struct {
	file   File
	stream io.Reader
	left   int64
	sum    hash.Hash
	err    error
}

func (v *verifier) Read(p []byte) (n int, err error) {
	if v.err != nil {
		return 0, v.err
	}
	if v.left > 0 {
		n, err = v.stream.Read(p[:min(int64(len(p)), v.left)])
		v.left -= int64(n)
		v.sum.Write(p[:n])
	}
	switch {
	case v.left == 0 && hex.EncodeToString(v.sum.Sum(nil)) != v.file.Hash:
		n, v.err = 0, fmt.Errorf("%s: %w", v.file.Path, ErrMismatch)
	case v.left == 0:
		v.err = io.EOF
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // Neither is passed on, since uploaders take both for the end.
		v.err = fmt.Errorf("%s: %w", v.file.Path, ErrCutShort)
	default:
		v.err = err
	}
	return n, v.err
}

// ErrCutShort says that a stream ended before a file's content did.
var ErrCutShort = errors.New("its content was cut short")

// Join reads the contents of files one after another, as they travel. It opens each when its turn comes, and verifies it.
func Join(files []File, open func(File) (io.ReadCloser, error)) io.ReadCloser {
	return &joined{files: files, open: open}
}

type joined struct {
	files   []File
	open    func(File) (io.ReadCloser, error)
	current io.Closer
	content io.Reader
}

func (j *joined) Read(p []byte) (int, error) {
	for len(j.files) > 0 {
		if j.current == nil {
			file, err := j.open(j.files[0])
			if err != nil {
				return 0, err
			}
			j.current, j.content = file, j.files[0].Verified(file)
		}
		n, err := j.content.Read(p)
		if errors.Is(err, io.EOF) {
			err, j.files = j.Close(), j.files[1:]
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
	return 0, io.EOF
}

func (j *joined) Close() (err error) {
	if j.current != nil {
		err, j.current = j.current.Close(), nil
	}
	return err
}
