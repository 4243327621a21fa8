package deploy_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

// link makes a link, or replaces one in a single step.
func link(u *rotatest.User, name, target string) {
	u.T.Helper()
	require.NoError(u.T, os.Symlink(target, u.Path(".new-link")))
	move(u, ".new-link", name)
}

func TestAChangeOfTheSameSizeAndTimeIsSeen(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	build := func(release, word string) {
		path := u.Write(release+"/job.yaml", "steps: {a: {run: echo "+word+"}}")
		require.NoError(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
	}
	build("first", "one")
	build("second", "two")
	link(u, "current", "first")
	letSlotsPass(t, 2) // A file that has just changed is read whatever its times say.
	s := u.Serve("current")
	awaitVersion := func(version int, word string) {
		rotatest.Eventually(t, "the change is seen", func() bool { return listed(u, "dags")["job"].Version == version })
		require.Equal(t, word, s.Rota("logs", s.Rota("trigger", "job", "--wait"), "a"))
	}
	link(u, "current", "second")
	awaitVersion(2, "two")
	build("second", "six")
	awaitVersion(3, "six")
}

func TestDAGsInLinkedFoldersAreFoundOnce(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("dags/parent.yaml", "children: [shared, mapped]"+noSteps)
	u.Write("elsewhere/shared.yaml", "steps: {a: {run: echo shared ran}}")
	u.Write("dags/..v1/map/mapped.yaml", noSteps)
	for name, target := range map[string]string{
		"dags/team": "../elsewhere", "dags/twin": "../elsewhere", "elsewhere/loop": "../dags", "dags/up": "..",
		"dags/..data": "..v1", "dags/map": "..data/map",
	} {
		link(u, name, target)
	}
	require.Equal(t, "3 files checked, no faults", u.Rota("validate", "dags"))
	require.Contains(t, u.Rota("run", "dags/parent.yaml"), "shared ran")

	s := u.Serve("dags")
	awaitDAGs(u, "parent", "shared", "mapped")
	require.Empty(t, s.Try("dags").Stderr)
	u.Write("elsewhere/added.yaml", noSteps)
	u.Write("dags/..v2/map/mapped.yaml", "description: new"+noSteps)
	link(u, "dags/..data", "..v2")
	rotatest.Eventually(t, "both changes are seen", func() bool {
		dags := listed(u, "dags")
		return dags["added"].Version == 1 && dags["mapped"].Description == "new"
	})

	other := rotatest.Serve(t)
	other.Rota("apply", u.Path("dags"))
	awaitDAGs(other.User, "parent", "shared", "mapped", "added")
}
