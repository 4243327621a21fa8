package protocol

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/rota/rota/internal/model"
)

// FileFilter picks among the files that a run's steps have produced.
type FileFilter struct {
	Path string `query:"path" doc:"A file, or a folder with all that is in it."`
	Step string `query:"step"`
	Part int    `query:"part" default:"-1" doc:"An item or a shard of the step."`
}

// FilePage is a FileFilter for a list that comes in pages.
type FilePage struct {
	FileFilter
	All    bool `query:"all" doc:"Also list empty folders, and the files that a step deleted."`
	Offset int  `query:"offset" minimum:"0"`
	Limit  int  `query:"limit" doc:"1,000 by default, and 10,000 at most."`
}

// maxHead leaves room for the longest list of files.
const maxHead = 64 << 20

// WithHead puts a JSON object, such as a list of files, before a stream of contents.
func WithHead(head any, contents io.Reader) (io.Reader, error) {
	text, err := json.Marshal(head)
	return io.MultiReader(bytes.NewReader(text), contents), err
}

// ReadHead undoes WithHead.
func ReadHead(body io.Reader, head any) (contents io.Reader, err error) {
	decoder := json.NewDecoder(io.LimitReader(body, maxHead))
	if err := decoder.Decode(head); err != nil {
		return nil, model.Refuse(model.ErrInvalid, "the request does not start with a list of files: %v", err)
	}
	return io.MultiReader(decoder.Buffered(), body), nil
}
