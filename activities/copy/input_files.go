package copystep

import (
	"github.com/rota/rota/activities/internal/stepfiles"
	"github.com/rota/rota/internal/location"
)

func (o origin) isFile() bool { return o.File != "" || o.Files != nil }

func (o origin) selection() location.Selection {
	return location.Selection{Name: o.File, List: o.Files}
}

// named is the origin as if it had only that file.
func (o origin) named(file string) origin {
	o.File, o.Files = file, nil
	return o
}

// sample stands for a list by a pattern, since the formats of its files are checked as they are found.
func (o origin) sample() origin {
	if o.Files != nil {
		return o.named("*")
	}
	return o
}

func (o origin) checkFiles(f *faults) {
	*f = append(*f, stepfiles.Faults("from", o.selection().Check(o.Connection)))
	f.addIf(o.Connection != location.Connection{} && o.DB != "", "from.connection", "is only for files")
	f.addIf(o.FileColumn != "" && !o.isFile(), "from.file_column", "is only for files")
	f.addIf(o.PathColumn != "" && !o.isFile(), "from.path_column", "is only for files")
	f.addIf(o.UnionByName && !o.isFile(), "from.union_by_name", "is only for files")
}
