package runfiles

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// Newest picks among the files that were produced at one path. A step replaces those of the steps before it.
// Any others must be the same file, or one would be lost. Those of one step's items or shards must also be empty,
// since two items that give the same rows are still two. Deleting the old file does not cancel a new one from beside it.
func Newest(spec *dag.Spec, rivals []model.RunFile) (model.RunFile, error) {
	replaced := map[string]bool{}
	for _, f := range rivals {
		replaced[f.Step] = false
	}
	for earlier := range replaced {
		for later := range replaced {
			replaced[earlier] = replaced[earlier] || spec.Precedes(earlier, later)
		}
	}
	left := slices.DeleteFunc(slices.Clone(rivals), func(f model.RunFile) bool { return replaced[f.Step] })
	if slices.ContainsFunc(left, func(f model.RunFile) bool { return !f.Removed }) {
		left = slices.DeleteFunc(left, func(f model.RunFile) bool { return f.Removed })
	}
	slices.SortFunc(left, func(a, b model.RunFile) int { return cmp.Or(cmp.Compare(a.Step, b.Step), a.Part-b.Part) })
	for i, f := range left[1:] {
		if before := left[i]; f.Hash != before.Hash || f.Step == before.Step && f.Size > 0 {
			return f, fmt.Errorf("%s and %s both produced %s, and neither comes after the other", before.Label(), f.Label(), f.Path)
		}
	}
	return left[0], nil
}
