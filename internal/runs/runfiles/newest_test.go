package runfiles

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

func TestOfFilesAtOnePathNoneIsLostInSilence(t *testing.T) {
	definition, err := dag.ParseIn(&dag.Project{Name: "p"}, "a.yaml", []byte(`
steps:
  first: {run: x, produces: f}
  left: {needs: first, run: x, produces: f}
  right: {needs: first, run: x, produces: f}
  last: {needs: [left, right], run: x, produces: f}
`))
	require.NoError(t, err)
	of := func(step string, part int, content string) model.RunFile {
		return model.RunFile{Step: step, Part: part, Path: "f", Hash: content, Size: int64(len(content))}
	}
	whole := func(step, content string) model.RunFile { return of(step, model.Whole, content) }
	deleted := model.RunFile{Step: "left", Part: model.Whole, Path: "f", Removed: true}
	for name, c := range map[string]struct {
		rivals []model.RunFile
		want   int // Or -1 for a clash.
	}{
		"the later wins":               {[]model.RunFile{whole("left", "b"), whole("first", "a")}, 0},
		"side by side":                 {[]model.RunFile{whole("first", "a"), whole("left", "b"), whole("right", "c")}, -1},
		"side by side, and the same":   {[]model.RunFile{whole("right", "b"), whole("left", "b")}, 1},
		"a clash that is replaced":     {[]model.RunFile{whole("left", "b"), whole("right", "c"), whole("last", "d")}, 2},
		"items, even if the same":      {[]model.RunFile{of("left", 0, "b"), of("left", 1, "b")}, -1},
		"items' empty markers":         {[]model.RunFile{of("left", 0, ""), of("left", 1, "")}, 0},
		"deleted":                      {[]model.RunFile{whole("first", "a"), deleted}, 1},
		"deleted beside being changed": {[]model.RunFile{whole("first", "a"), deleted, whole("right", "c")}, 2},
	} {
		got, err := Newest(definition.DAG, c.rivals)
		if c.want < 0 {
			require.ErrorContains(t, err, "both produced f", name)
		} else {
			require.NoError(t, err, name)
			require.Equal(t, c.rivals[c.want], got, name)
		}
	}
}
