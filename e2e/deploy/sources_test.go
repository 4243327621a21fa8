package deploy_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

func TestAnApplyThatLeavesADefinitionBehindIsRefused(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Write("dags/team/billing.yaml", noSteps)
	s.Write("dags/report.yaml", "children: billing"+noSteps)
	s.Write("dags-too/other.yaml", noSteps)
	s.Write("dags/.drafts/draft.yaml", noSteps)
	for _, path := range []string{"dags", "dags-too", "dags/.drafts", "dags/team/billing.yaml"} {
		s.Rota("apply", path)
	}
	s.Rota("apply", s.Write("dags/single.yaml", noSteps))
	require.NoError(t, os.Remove(s.Path("dags/single.yaml")))
	move(s.User, "dags/team/billing.yaml", "dags/team/invoices.yaml")

	for _, args := range [][]string{{"dags"}, {s.Path("dags") + "/"}, {"dags/team"}, {"dags", "--dry-run"}} {
		require.Regexp(t, `no longer has the DAG billing, which.*--prune.*--keep`, s.Fails(append([]string{"apply"}, args...)...))
	}
	require.Contains(t, s.Fails("apply", "dags", "--prune"), `there is no DAG "billing"`)
	require.Contains(t, s.Fails("apply", "dags/team", "--prune"), "the DAG billing is used by report")
	require.Contains(t, s.Fails("apply", "dags/report.yaml", "--prune"), "needs a folder")
	awaitDAGs(s.User, "billing", "report", "other", "draft", "single")

	s.Write("dags/report.yaml", "children: invoices"+noSteps)
	s.Rota("apply", "dags/team/invoices.yaml")
	s.Rota("apply", "dags", "--keep")
	require.Contains(t, s.Rota("apply", "dags", "--prune", "--dry-run"), "dag billing would be deleted")
	awaitDAGs(s.User, "billing", "invoices", "report", "other", "draft", "single")
	require.Contains(t, s.Rota("apply", "dags", "--prune"), "dag billing deleted")
	awaitDAGs(s.User, "invoices", "report", "other", "draft", "single")
	s.Rota("apply", "dags")
}

func TestClonesOfARepositoryAreOneSource(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	git := rotatest.Program(t, "git")
	for clone, remote := range map[string]string{"ci": "https://ci:hunter2@git.example.com/acme/etl.git", "laptop": "git@git.example.com:acme/etl"} {
		require.NoError(t, s.Command(t.Context(), git, "init", clone).Run())
		require.NoError(t, s.Command(t.Context(), git, "-C", clone, "remote", "add", "origin", remote).Run())
	}
	s.Write("ci/dags/billing.yaml", noSteps)
	s.Write("laptop/dags/invoices.yaml", noSteps)
	s.Write("laptop/more/other.yaml", noSteps)
	s.Rota("apply", "ci/dags")
	require.Equal(t, "git.example.com/acme/etl:/dags/", listed(s.User, "dags")["billing"].AppliedFrom)
	s.Rota("apply", "laptop/more")
	require.Contains(t, s.Fails("apply", "laptop/dags"), "the source git.example.com/acme/etl:/dags/ no longer has the DAG billing")
	require.NotContains(t, s.Read("data/rota.db")+s.Read("data/rota.db-wal")+s.Output(), "hunter2")
}

func TestASourceCanBeNamed(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Write("build-1/billing.yaml", "steps: {a: {pool: db, run: 'true'}}")
	s.Write("build-1/db.yaml", "kind: pool\nslots: 1")
	s.Write("build-2/invoices.yaml", noSteps)
	s.Rota("apply", "build-1", "--source", "finance")
	s.Rota("apply", "build-2/invoices.yaml", "--source", "finance")
	s.Rota("apply", "build-2", "--source", "fin")
	require.Contains(t, s.Try("apply", "build-2", "--source", "finance", "--keep").Stderr, "invoices came from another source, fin,")
	require.Contains(t, s.Fails("apply", "build-2", "--source", "finance"), "the DAG billing, the pool db")
	s.Rota("apply", "build-2", "--source", "finance", "--prune")
	awaitDAGs(s.User, "invoices")
	require.Empty(t, listed(s.User, "pools"))
}
