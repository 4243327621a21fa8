package location

import (
	"context"
	"fmt"
	"io"
	"os"
)

// Contents gives files' bytes at any offset, and as often as asked. A remote file is fetched once, into a temporary file
// that all share, so that a broken transfer shows before anything is loaded, and none waits for a slow target.
type Contents struct {
	client  *Client
	scratch *os.File
	size    int64
	offsets map[string]int64
}

// NewContents must be closed.
func NewContents(client *Client) *Contents {
	return &Contents{client: client, offsets: map[string]int64{}}
}

// Fetch readies a file for Open.
func (c *Contents) Fetch(ctx context.Context, file File) (err error) {
	if _, fetched := c.offsets[file.Path]; fetched || !IsRemote(file.Path) {
		return nil
	}
	if c.scratch == nil {
		if c.scratch, err = os.CreateTemp("", "rota-fetch-"); err != nil {
			return err
		}
		if err := os.Remove(c.scratch.Name()); err != nil { // So it is gone even if the worker dies.
			return err
		}
	}
	if err := c.client.Read(ctx, file, io.NewOffsetWriter(c.scratch, c.size)); err != nil {
		return err
	}
	c.offsets[file.Path], c.size = c.size, c.size+file.Bytes
	return nil
}

// Open gives a file that has been fetched. The caller calls done when it has read enough.
func (c *Contents) Open(file File) (content *io.SectionReader, done func(), err error) {
	if offset, fetched := c.offsets[file.Path]; fetched {
		return io.NewSectionReader(c.scratch, offset, file.Bytes), func() {}, nil
	}
	if info, err := os.Stat(file.Path); err == nil && !info.Mode().IsRegular() { // A pipe has no size, and would pass for empty.
		return nil, nil, refusal{fmt.Errorf("%s is not a regular file", file.Path)}
	}
	opened, err := os.Open(file.Path)
	if err != nil {
		return nil, nil, err
	}
	return io.NewSectionReader(opened, 0, file.Bytes), func() { opened.Close() }, nil
}

// Close frees the temporary file.
func (c *Contents) Close() {
	if c.scratch != nil {
		c.scratch.Close()
	}
}
