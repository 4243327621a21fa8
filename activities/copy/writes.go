package copystep

import (
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/internal/location"
)

// Writes names the local files that the step writes.
func (in *input) Writes() map[string]string {
	files := map[string]string{"to.db": database.FileOf(in.To.DB), "to.file": location.LocalPath(in.To.File)}
	if in.Rejects != nil {
		files["rejects.file"] = location.LocalPath(in.Rejects.File)
	}
	return files
}
