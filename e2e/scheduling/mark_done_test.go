package scheduling_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestAPersonMarksWaitingAndFailedStepsDoneWithOutputs(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("pay", `
steps:
  paid: {wait: {event: paid}}
  remote: {run: "true", group: nobody}
  again: {run: "false", retry: {attempts: 2, delay: 1h}}
  busy: {run: '`+rotatest.UntilFile("go")+`'}
  sign: {approve: Pay?}
  count: {needs: [paid, remote, again, busy, sign], for_each: [1, 2], run: 'echo rows=$ROTA_ITEM >> "$ROTA_OUTPUT"; [ $ROTA_ITEM = 1 ]'}
outputs:
  total: ${{ steps.paid.outputs.payload.amount + sum(steps.count.outputs.rows) }}
  path: ${{ steps.remote.outputs.path }}`)
	id := s.Rota("trigger", "pay")
	mark := func(step string, flags ...string) []string {
		return append([]string{"mark-done", id, step, "--reason", "by hand"}, flags...)
	}
	for _, step := range []string{"paid", "remote", "sign"} {
		s.AwaitStep(id, step, model.Waiting)
	}
	s.AwaitStep(id, "busy", model.Running)
	awaitOutput(s, "before try 2", "show", id)
	require.Contains(t, s.Fails(mark("busy")...), "is not waiting")
	require.Contains(t, s.Fails(mark("sign")...), "an approval cannot be marked done")
	require.Contains(t, s.Fails(mark("paid", "--output", "payload:={")...), "is not JSON")
	s.Rota(mark("paid", "--output", `payload:={"amount": 100}`)...)
	s.Rota(mark("remote", "--output", "path=a=b, c.csv")...)
	s.Rota(mark("again")...)
	require.Contains(t, s.Fails(mark("paid")...), "is not waiting")
	s.Rota("approve", id, "sign")
	s.Write("go", "")
	require.Equal(t, "marked done by admin: by hand", s.Await(id, model.Failed).Step("paid").Reason)

	s.Rota(mark("count", "--output", "rows=20")...)
	require.Equal(t, model.Params{"total": "121", "path": "a=b, c.csv"}, s.Await(id, model.Succeeded).Outputs.Params())
}
