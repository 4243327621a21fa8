package validate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
)

func TestItemsMayNotOverwriteEachOthersFile(t *testing.T) {
	for step, faults := range map[string]int{
		`for_each: [a, b], with: {to: {file: "s3://b/${{ run.date }}.csv"}, rejects: {file: /bad.csv}}`: 2,
		`for_each: [a, b], with: {to: {file: "s3://b/${{ item }}.csv"}, rejects: {file: bad.csv}}`:      0,
		`shards: 2, with: {to: {file: s3://b/a.csv}}`:                                                   1,
		`shards: broadcast, with: {to: {file: /a.csv}}`:                                                 0,
		`with: {to: {file: s3://b/a.csv}}`:                                                              0,
	} {
		definition, err := dag.Parse("job.yaml", []byte("steps: {load: {uses: copy, "+step+"}}"))
		require.Empty(t, err)
		assert.Len(t, checkSharedTargets(definition, definition.DAG.Step("load")), faults, step)
	}
}
