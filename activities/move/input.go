package movestep

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/stepfiles"
	"github.com/rota/rota/internal/location"
)

type input struct {
	From struct {
		File       string              `json:"file"`
		Files      []location.File     `json:"files"`
		Connection location.Connection `json:"connection"`
	} `json:"from"`
	To struct {
		File       string              `json:"file"`
		Folder     string              `json:"folder"`
		Connection location.Connection `json:"connection"`
	} `json:"to"`
	Overwrite  bool `json:"overwrite"`
	KeepSource bool `json:"keep_source"`
}

func (in *input) selection() location.Selection {
	return location.Selection{Name: in.From.File, List: in.From.Files}
}

func (in *input) Validate() error {
	key := "folder"
	if in.To.File != "" {
		key = "file"
	}
	faults := []error{
		stepfiles.Faults("from", in.selection().Check(in.From.Connection)),
		stepfiles.Faults("to", in.To.Connection.Check(key, cmp.Or(in.To.File, in.To.Folder))),
	}
	if in.From.File == "" && in.From.Files == nil {
		faults = append(faults, activities.Invalid("from", "must have file, or files for a list"))
	}
	if (in.To.File == "") == (in.To.Folder == "") {
		faults = append(faults, activities.Invalid("to", "must have either file or folder"))
	}
	if strings.HasSuffix(in.To.File, "/") {
		faults = append(faults, activities.Invalid("to.file", "ends in a slash: to move into a folder, name it as to.folder"))
	}
	return errors.Join(faults...)
}

func (in *input) target(dir string, source location.File) string {
	return location.Resolve(dir, cmp.Or(in.To.File, location.Join(in.To.Folder, path.Base(source.Path))))
}

// Writes names the local file or folder that the step writes.
func (in *input) Writes() map[string]string {
	return map[string]string{"to.file": location.LocalPath(in.To.File), "to.folder": location.LocalPath(in.To.Folder)}
}
