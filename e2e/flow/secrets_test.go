package flow_test

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

const leaky = `
defaults: {group: etl, continue_on_error: true}
steps:
  prints:
    env: {KEY: "key=${{ secrets.KEY }};", DSN: "${{ secrets.DSN }}"}
    run: |
      printf %s "$KEY" | cksum > received
      printf %s "${KEY:0:9}"; sleep 0.4; echo "${KEY:9}"
      echo "${KEY// /%20}" "${KEY// /+}"
      password=${DSN#*user:}; echo "the password is ${password%@*}"
      echo "out=$KEY" > "$ROTA_OUTPUT"
  errs:
    uses: sql
    with: {db: "sqlite:s.db", query: "SELECT json_extract('{}', :path)", args: {path: "${{ secrets.KEY }}"}}
  missing: {env: {X: "${{ secrets.NONE }}"}, run: touch ran}`

func TestSecretsReachTheirStepAndNothingElse(t *testing.T) {
	t.Parallel()
	const key, password = "zebra quartz zebra", "walrus-pass"
	s := rotatest.Serve(t)
	worker := s.Worker("etl", "a")
	s.Typing(key+"\n").Rota("secret", "set", "KEY")
	s.Typing("postgres://user:"+password+"@127.0.0.1/db").Rota("secret", "set", "DSN")
	s.Write("s.db", "")
	s.Apply("leaky", leaky)
	id := s.Rota("trigger", "leaky", "--wait")

	sum, err := s.Typing("key="+key+";").Command(t.Context(), "cksum").Output()
	require.NoError(t, err)
	require.Equal(t, string(sum), s.Read("received"))
	require.Equal(t, "key=***;\nkey=***; key=***;\nthe password is ***", s.Rota("logs", id, "prints"))
	run := s.Show(id)
	require.Equal(t, "key=***;", model.Text(run.Step("prints").Outputs["out"]))
	require.Contains(t, run.Step("errs").Reason, "***")
	require.Contains(t, run.Step("missing").Reason, "rota secret set NONE")
	require.NoFileExists(t, s.Path("ran"))

	seen := s.Rota("show", id, "--json") + s.Rota("logs", id) + s.Rota("secret", "list", "--json") + s.Rota("audit") + s.Output() + worker.Output()
	s.Kill()
	require.NoError(t, filepath.WalkDir(s.Path("data"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		seen += string(content)
		return err
	}))
	require.True(t, strings.Contains(seen, "rota.close"), "Temporal's history is among what is searched")
	for _, piece := range []string{"zebra", "walrus", base64.RawStdEncoding.EncodeToString([]byte(key))} {
		require.False(t, strings.Contains(seen, piece), piece)
	}
}

func TestRunReadsSecretsFromTheEnvironment(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	file := u.Write("a.yaml", "steps: {a: {env: {X: '${{ secrets.db-key }}'}, run: 'echo $X ${#X} $ROTA_SECRET_DB_KEY.'}}")
	require.Contains(t, u.With("ROTA_SECRET_DB_KEY=hunter22").Rota("run", file), "| *** 8 .")
	require.Contains(t, u.Fails("run", file), "ROTA_SECRET_DB_KEY")
}
