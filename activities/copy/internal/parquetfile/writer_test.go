package parquetfile

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rota/rota/activities/internal/table"
)

type endless string

func (endless) Columns() []table.Column {
	return []table.Column{{Name: "a", Type: table.Type{Kind: table.Text}}}
}

func (endless) Place() table.Place { return table.Row(1) }

func (e endless) Read() ([]table.Value, error) {
	return []table.Value{{Kind: table.Text, Text: string(e)}}, nil
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space") }

func TestAFailedWriteEndsTheRows(t *testing.T) {
	assert.ErrorContains(t, Write(fullDisk{}, endless(strings.Repeat("x", 1<<20))), "no space")
}
