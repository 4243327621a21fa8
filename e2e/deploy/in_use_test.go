package deploy_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// pooled fails if two of its items run at once.
var pooled = "steps:\n  a:\n    pool: db\n    for_each: [1, 2, 3]\n    run: mkdir $WORK/lock; echo x >> $WORK/began; " +
	rotatest.UntilFile("go") + "; sleep 0.2; rmdir $WORK/lock"

func TestAPoolThatStepsNeedCannotBeDeleted(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Write("dags/db.yaml", "kind: pool\nslots: 1")
	s.Write("dags/job.yaml", pooled)
	s.Rota("apply", "dags")
	id := s.Rota("trigger", "job")
	s.AwaitLines("began", 1)
	s.Write("dags/job.yaml", noSteps)
	s.Rota("apply", "dags")

	require.NoError(t, os.Remove(s.Path("dags/db.yaml")))
	require.Contains(t, s.Fails("apply", "dags", "--prune"), "the pool db is used by the open run "+id)
	require.Contains(t, s.Fails("delete", "db", "--kind", "pool"), "the pool db is used by the open run "+id)
	s.Write("go", "")
	s.Await(id, model.Succeeded)
	s.Rota("delete", "db", "--kind", "pool")
	s.Rota("retry", id, "--from", "a", "--wait")
}

func TestAPoolWhoseFileIsRemovedStaysWhileStepsNeedIt(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{"db.yaml": "kind: pool\nslots: 1", "job.yaml": pooled})
	id := s.Rota("trigger", "job")
	s.AwaitLines("began", 1)
	s.Write("dags/job.yaml", noSteps)
	require.NoError(t, os.Remove(s.Path("dags/db.yaml")))
	awaitProblem(s, "stays in force while it is used by the open run "+id)
	s.Write("go", "")
	s.Await(id, model.Succeeded)
	rotatest.Eventually(t, "the pool is gone", func() bool { return len(listed(s.User, "pools")) == 0 })
}

func TestAnEditThatBreaksAParentOrCallerIsRefused(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("load", "params: {region: {type: string}}"+noSteps)
	s.Apply("load", "params: {rows: 1}"+noSteps)
	s.Apply("parent", "children: load"+noSteps)
	s.Apply("caller", "steps: {a: {call: {dag: load, params: {rows: many}}}}")
	for params, refusal := range map[string]string{
		"{rows: 1, region: {type: string}}": `"caller" starts this one without the parameter "region"(?s:.*)"parent" starts this one without`,
		"{}":                                `"caller" starts this one with the parameter "rows"`,
		"{rows: {type: int, default: 1}}":   `"caller" starts this one with a value that no longer fits.*whole number`,
	} {
		require.Regexp(t, "load.yaml:1:.*"+refusal, s.Fails("apply", s.Write("load.yaml", "params: "+params+noSteps)))
	}
	require.Contains(t, s.Fails("rollback", "load", "1"), `without the parameter "region"`)
	s.Rota("trigger", "caller", "--wait")

	s.Rota("delete", "caller")
	s.Rota("apply", s.Write("load.yaml", "params: {region: {type: string}}"+noSteps), s.Write("parent.yaml", "children: [{dag: load, params: {region: eu}}]"+noSteps))
}

func TestTheWatchedFolderKeepsAChildThatItsParentCanStart(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{"parent.yaml": "children: load" + noSteps, "load.yaml": noSteps})
	s.Write("dags/load.yaml", "params: {region: {type: string}}"+noSteps)
	awaitProblem(s, `the DAG "parent" starts this one without the parameter "region"`)
	s.Rota("trigger", "parent", "--wait")
	s.Await(s.Runs("load")[0].ID, model.Succeeded)

	move(s.User, "dags/parent.yaml", "parent.yaml")
	rotatest.Eventually(t, "the edit is in force", func() bool { return listed(s.User, "dags")["load"].Version == 2 })
	move(s.User, "parent.yaml", "dags/parent.yaml")
	awaitProblem(s, `the DAG "load" requires the parameter "region"`)
	awaitDAGs(s.User, "load")
	s.Write("dags/parent.yaml", "children: [{dag: load, params: {region: eu}}]"+noSteps)
	awaitDAGs(s.User, "parent", "load")
}
