package projects_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

const salesFile = "kind: project\nname: sales\nvars: {word: dev, group: local}\nenvironments: {prod: {vars: {word: live}}, etl: {vars: {group: etl}}}\n"

// writeSales writes a project whose DAG say has the output said: what its script prints, and its var.
func writeSales(u *rotatest.User) {
	u.Write("sales/rota.yaml", salesFile)
	u.Write("sales/dags/say.yaml", `
params: {gate: open}
defaults: {group: "${{ vars.group }}"}
steps:
  first: {run: 'until [ -e "$WORK/$PARAM_GATE" ]; do sleep 0.05; done'}
  say: {needs: first, env: {WORD: "${{ vars.word }}"}, run: 'echo "said=$(scripts/say.sh) $WORD" >> "$ROTA_OUTPUT"'}
outputs: {said: "${{ steps.say.outputs.said }}"}`)
	require.NoError(u.T, os.Chmod(u.Write("sales/scripts/say.sh", "#!/bin/sh\necho one"), 0o750))
	u.Write("open", "")
}

func said(u *rotatest.User, id string) string {
	u.T.Helper()
	return model.Text(u.Await(id, model.Succeeded).Outputs["said"])
}

func names(u *rotatest.User, kind string) (names []string) {
	for _, listing := range rotatest.JSON[[]model.Listing](u, "list", kind) {
		names = append(names, listing.Name)
	}
	return names
}

func TestARunKeepsTheFilesAndVarsOfItsVersion(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	writeSales(s.User)
	s.Write("sales/big.txt", strings.Repeat("x", 100_000))
	require.Contains(t, s.Rota("apply", "sales", "--env", "prod"), "2 files sent")
	require.Regexp(t, `scripts/say.sh +-rwxr-x---`, s.Rota("versions", "say", "--files"))
	require.Regexp(t, `(?s)say unchanged.*0 files sent`, s.Rota("apply", "sales/dags/say.yaml", "--env", "prod"))
	old := s.Rota("trigger", "say", "-p", "gate=later")
	s.AwaitStep(old, "first", model.Running)

	s.Replace("sales/scripts/say.sh", "one", "two")
	s.Replace("sales/rota.yaml", "live", "newer")
	require.Contains(t, s.Rota("apply", "sales", "--env", "prod", "--dry-run"), "file scripts/say.sh would be changed")
	require.Regexp(t, `(?s)version 2.*\+word: "newer".*1 file sent \(18 bytes\)`, s.Rota("apply", "sales", "--env", "prod"))
	require.Equal(t, "file scripts/say.sh changed", s.Rota("versions", "say", "2", "--files", "--diff"))

	s.Kill() // What a run needs is in the store, not in memory or in the folder.
	require.NoError(t, os.RemoveAll(s.Path("sales")))
	s.Write("later", "")
	s.Start()
	rotatest.Eventually(t, "the run ends", func() bool { return s.Show(old).State.Ended() })
	s.Rota("retry", old, "--from", "first")
	require.Equal(t, "one live", said(s.User, old))
	s.Rota("retry", old, "--from", "say", "--latest")
	require.Equal(t, "two newer", said(s.User, old))

	s.Rota("rollback", "say", "1")
	require.Equal(t, "one live", said(s.User, s.Rota("trigger", "say")))
}

func TestAnApplyRemovesWhatHasLeftAndRefusesMistakesWhole(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	writeSales(s.User)
	s.Write("sales/old.yaml", "steps: {a: {run: x}}")
	s.Write("sales/pool.yaml", "kind: pool\nslots: 1")
	s.Write("sales/compose.yaml", "services: {}")
	s.Rota("apply", "sales", "--env", "prod")
	s.Replace("sales/scripts/say.sh", "one", "two")

	require.Contains(t, s.Fails("apply", "sales", "--env", "prd"), `no environment "prd"; did you mean "prod"?`)
	require.Contains(t, s.Fails("apply", "sales"), "has the project sales with the environment prod, and this is for no environment")
	for text, want := range map[string]string{
		`steps: {a: {run: x, pool: "${{ vars.pol }}"}}`:                  `sales/old.yaml:1:28: the project sales (prod) has no var "pol"`,
		`steps: {a: {run: x, env: {A: "${{ secrets.DWH }}"}}}`:           "sales/old.yaml:1:35: there is no secret DWH",
		`steps: {a: {approve: {approvers: [admin, dana]}}}`:              "there is no user or token dana",
		`steps: {a: {uses: sql, with: {db: "sqlite:/a", file: no.sql}}}`: "no.sql: the project ships no such file",
		"": "old.yaml held the DAG old, and is no longer read as a definition",
	} {
		s.Write("sales/old.yaml", text)
		require.Contains(t, s.Fails("apply", "sales", "--env", "prod"), want)
	}
	require.Equal(t, "one live", said(s.User, s.Rota("trigger", "say")))

	require.NoError(t, os.Remove(s.Path("sales/old.yaml")))
	require.NoError(t, os.Remove(s.Path("sales/compose.yaml")))
	require.Regexp(t, `(?s)pool pool unchanged.*dag old deleted.*file compose.yaml deleted`, s.Rota("apply", "sales", "--env", "prod"))
	require.Equal(t, []string{"say"}, names(s.User, "dags"))

	s.Write("namesake/rota.yaml", salesFile)
	s.Write("namesake/other.yaml", "steps: {a: {run: x}}")
	require.Contains(t, s.Fails("apply", "namesake", "--env", "prod"), "would delete all that the project sales has")
	require.Contains(t, s.Fails("apply", s.Write("say.yaml", "steps: {a: {run: x}}")), "belongs to the project sales")

	s.Rota("apply", "sales", "--switch-env")
	require.Equal(t, "two dev", said(s.User, s.Rota("trigger", "say")))
	require.Contains(t, s.Fails("rollback", "say", "1"), "this is for the environment prod")

	s.Rota("apply", "say.yaml", "--take-over")
	result := s.Try("apply", s.Write("loose.yaml", `steps: {a: {run: x, env: {A: "${{ secrets.DWH }}"}}}`))
	require.Zero(t, result.Code)
	require.Contains(t, result.Stderr, "warning: there is no secret DWH")
}

func TestRightsOverAProjectAndItsContent(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	writeSales(s.User)
	const private = "the wages of everyone"
	s.Write("sales/wages.csv", private)
	s.Write("sales/hook.yaml", "kind: channel\nwebhook: http://127.0.0.1:1/")
	editor, outsider := s.As("ci", "--role", "editor"), s.As("shop", "--role", "editor", "--group", "shop")
	require.Contains(t, editor.Fails("apply", "sales"), "only an admin may arrange")
	require.Contains(t, editor.Fails("apply", "sales", "--env", "etl"), "needs the role admin")
	s.Rota("apply", "sales", "--env", "etl")
	s.Replace("sales/scripts/say.sh", "one", "two")
	require.Contains(t, editor.Rota("apply", "sales", "--env", "etl"), "dag say changed")

	require.Contains(t, outsider.Fails("versions", "say", "--files"), "there is no DAG")
	s.Write("shop/rota.yaml", "kind: project\nname: sales")
	s.Write("shop/look.yaml", "steps: {a: {group: shop, run: cat wages.csv}}")
	require.Contains(t, outsider.Fails("apply", "shop", "--prune"), "outside the groups of shop")
	s.Replace("shop/rota.yaml", "sales", "shop")
	outsider.Rota("apply", "shop")

	wages, err := manifest.Describe("wages.csv", 0o600, strings.NewReader(private))
	require.NoError(t, err)
	look := protocol.File{Path: "look.yaml", Source: s.Read("shop/look.yaml")}
	request := protocol.ApplyRequest{Projects: []protocol.Deployment{{Project: dag.Project{Name: "shop"}, Definitions: []protocol.File{look}, Files: manifest.Manifest{wages}}}}
	post := func(path string, head any, content string) (int, string) {
		body, err := json.Marshal(head)
		require.NoError(t, err)
		token := strings.TrimPrefix(outsider.Env[len(outsider.Env)-1], "ROTA_TOKEN=")
		return s.Request(http.MethodPost, "/api/v1"+path, string(body)+content, "Authorization", "Bearer "+token, "Content-Type", "application/json")
	}
	request.Files = []protocol.File{}
	_, answer := post("/definitions", request, "")
	require.Contains(t, answer, `"missing":[{"path":"wages.csv"`)
	_, answer = post("/definitions/with-content", protocol.Upload{Request: request}, "")
	require.Contains(t, answer, `"missing":[{"path":"wages.csv"`)
	for _, content := range []string{"", strings.ToUpper(private)} {
		status, answer := post("/definitions/with-content", protocol.Upload{Request: request, Sent: []manifest.File{wages}}, content)
		require.NotEqual(t, http.StatusOK, status, answer)
	}
	look.EditOf = &protocol.VersionRef{Kind: dag.KindDAG, Name: "say"}
	status, _ := post("/definitions", protocol.ApplyRequest{Files: []protocol.File{look}}, "")
	require.Equal(t, http.StatusNotFound, status)
	require.Empty(t, rotatest.JSON[protocol.VersionFiles](outsider, "versions", "look", "--files").Files)
}
