package projects_test

import (
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestANewProjectRunsAtOnce(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("my sales/.gitignore", "mine\n")
	u.Rota("init", "my sales")
	require.Equal(t, "mine\n", u.Read("my sales/.gitignore"))
	require.Equal(t, u.Rota("schema")+"\n", u.Read("my sales/rota.schema.json"))
	require.Contains(t, u.Fails("init", "my sales"), "rota.yaml is there already")
	u.Replace("my sales/rota.yaml", "/tmp/rota-my-sales.db", u.Path("dev.db"))
	u.Rota("validate", "my sales")
	u.Rota("run", "my sales/dags/orders.yaml")
	require.Contains(t, u.Rota("run", "my sales/dags/totals.yaml"), "cents = 5650")
}

// The export reads the source, and on one day stops half-way until its worker is killed.
const export = `#!/bin/sh
echo day,country,cents
if [ "$1" = 2026-01-07 ] && mkdir "$WORK/stopped" 2> /dev/null; then
  echo "$1,FR,1"; echo "$ROTA_WORKER" > "$WORK/victim"; sleep 600
fi
grep "^$1" "$WORK/source.csv"
`

func TestAProjectGoesFromInitToACorrectedWeekInProduction(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "4s")
	s.Rota("init", "sales")
	s.Write("sales/scripts/export.sh", export)
	s.Typing("sqlite:"+s.Path("dwh.db")).Rota("secret", "set", "DWH", "--group", "etl")
	editor := s.As("ci", "--role", "editor", "--group", "etl")
	editor.Rota("apply", "sales", "--env", "prod")
	require.NoError(t, os.RemoveAll(s.Path("sales")))

	workers, holder := map[string]*rotatest.Process{}, s.As("workers", "--role", "worker", "--group", "etl")
	for _, name := range []string{"one", "two"} {
		machine := holder.With("HOME="+s.Path(name), "XDG_CACHE_HOME="+s.Path(name), "TMPDIR="+s.Path(name), "ROTA_DATA="+s.Path(name))
		machine.Dir = s.Path(name)
		require.NoError(t, os.Mkdir(machine.Dir, 0o700))
		workers[name] = rotatest.AwaitWorker(machine.Background("worker", "--group", "etl", "--name", name))
	}

	// deliver writes a week of orders, and gives its totals.
	deliver := func(orders, factor int) (totals []string) {
		var source strings.Builder
		for day := 5; day <= 11; day++ {
			for i, country := range []string{"DE", "FR"} {
				total := 0
				for order := range orders {
					cents := (order*37 + day + i) * factor
					total += cents
					fmt.Fprintf(&source, "2026-01-%02d,%s,%d\n", day, country, cents)
				}
				totals = append(totals, fmt.Sprintf("2026-01-%02d %s %d", day, country, total))
			}
		}
		s.Write("source.csv", source.String())
		return totals
	}
	week := []string{"backfill", "orders", "--from", "2026-01-05", "--to", "2026-01-11", "--downstream", "--wait"}

	wrong := deliver(120, 100)
	backfill := editor.Background(week...)
	workers[s.AwaitLines("victim", 1)[0]].Kill()
	require.Zero(t, backfill.Wait(), backfill.Output())
	require.Equal(t, wrong, totalsIn(t, s.Path("dwh.db")))
	runs := s.Runs("orders")
	interrupted := runs[slices.IndexFunc(runs, func(run model.Run) bool { return run.Date == "2026-01-07" })]
	require.Equal(t, model.Lost, s.Show(interrupted.ID).Step("export").Attempts[0].State)

	right := deliver(100, 1)
	editor.Rota(append(week, "--rerun")...)
	require.Equal(t, right, totalsIn(t, s.Path("dwh.db")))
	require.Len(t, slices.DeleteFunc(s.Runs("totals"), func(run model.Run) bool { return run.Date > "2026-01-11" }), 14, "one for each day, twice")
}

func totalsIn(t *testing.T, path string) []string {
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)")
	require.NoError(t, err)
	defer func() { _ = db.Close() }()
	var totals string
	require.NoError(t, db.QueryRow(`SELECT group_concat(day || ' ' || country || ' ' || cents, ',' ORDER BY day, country) FROM totals WHERE day <= '2026-01-11'`).Scan(&totals))
	return strings.Split(totals, ",")
}
