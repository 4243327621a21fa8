package xxljob_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

func TestALongMessageReachesTheNextStepWholeOrNotAtAll(t *testing.T) {
	s := serve(t)
	e := joined(t, s, "2.3")
	s.Apply("chain", `
defaults: {group: billing}
steps:
  list: {uses: list}
  pay: {needs: list, uses: pay, with: {param: "${{ steps.list.outputs.message }}"}}`)
	id, long := s.Rota("trigger", "chain"), strings.Repeat("欧", 50_000)
	e.end(e.job(1), 200, long)
	require.True(t, long == e.job(2).Param, "it has %d bytes", len(e.job(2).Param))
	e.end(e.job(2), 200, "")
	s.Await(id, model.Succeeded)

	id = s.Rota("trigger", "chain")
	e.end(e.job(3), 200, long+long)
	require.Equal(t, map[string]model.State{"list": model.Succeeded, "pay": model.Failed}, s.Await(id, model.Failed).States())
	require.Contains(t, s.Rota("logs", id, "list"), "the message is over 256 KiB")
}
