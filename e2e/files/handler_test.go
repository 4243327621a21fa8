package files

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestTheShardsOfAGoHandlerGetTheSameFolderAsScripts(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	handler := activities.Func("join", func(_ context.Context, step *activities.Step, _ activities.None) (none activities.None, _ error) {
		shipped, err := os.ReadFile(step.Path("shipped"))
		if err != nil {
			return none, err
		}
		made, err := os.ReadFile(filepath.Join(step.Root, "made"))
		if err != nil {
			return none, err
		}
		return none, os.WriteFile(step.Path("joined.txt"), fmt.Appendf(nil, "%s%s%d ", shipped, made, step.Shard.Index), 0o600)
	})
	config := activities.Config{
		Server: s.URL, Token: s.Rota("token", "create", "go", "--role", "worker", "--group", "go"), Group: "go",
		Scratch: s.Path("disk"), Logger: slog.New(slog.DiscardHandler),
	}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- activities.Run(ctx, config, handler) }()
	apply(s.User, "sub/shipped", "a", "job.yaml", `
steps:
  make: {dir: sub, run: printf b > "$ROTA_ROOT/made", produces: made}
  join: {needs: make, group: go, uses: join, shards: 2, dir: sub, produces: sub/joined.txt}
  read: {needs: join, run: cat sub/joined-*.txt}
`)
	require.Equal(t, "ab0 ab1 ", s.Rota("logs", run(s.User, "job", model.Succeeded).ID, "read"))
	stop()
	require.NoError(t, <-stopped)
}
