package xxljob_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

func TestAMessageThatHoldsASecretReachesTheNextStepUnchanged(t *testing.T) {
	s := serve(t)
	e := joined(t, s, "2.3")
	s.Typing("postgres://etl:etl@db/dwh").Rota("secret", "set", "DWH", "--group", app)
	s.Apply("chain", `
defaults: {group: billing}
steps:
  export: {uses: export, with: {param: "${{ secrets.DWH }}"}}
  load: {needs: export, uses: load, with: {param: "${{ upper(steps.export.outputs.message) }}"}}
  local: {needs: export, group: local, env: {M: "${{ steps.export.outputs.message }}"}, run: "true"}`)
	id := s.Rota("trigger", "chain")
	e.end(e.job(1), 200, "out/etl/x.csv "+token)
	require.Equal(t, "OUT/ETL/X.CSV TOKEN-OF-BILLING", e.job(2).Param)
	e.print(e.job(2), e.job(2).Param+"\n")
	e.end(e.job(2), 200, "")

	run := s.Await(id, model.Failed)
	require.Equal(t, "out/***/x.csv ***", model.Text(run.Step("export").Outputs["message"]))
	require.Equal(t, "OUT/***/X.CSV ***", s.Rota("logs", id, "load"))
	require.Regexp(t, "the secret DWH.* only for the groups billing, not local", run.Step("local").Reason)
}
