package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rota/rota/internal/protocol/client"
	"github.com/rota/rota/internal/store/datadir"
)

// notDue is a schedule that fires once a year, half a year from now.
func notDue() string {
	return fmt.Sprintf("schedule: '0 0 1 %d *'\n%s", time.Now().AddDate(0, 6, 0).Month(), oneStep)
}

// compareSuite has the two sides take turns, each round on new servers, so that a machine's drift in speed falls on both.
func compareSuite(ctx context.Context, dir string, into results) error {
	for round := range *rounds {
		if err := baselineRound(ctx, filepath.Join(dir, fmt.Sprint("baseline", round)), into); err != nil {
			return err
		}
		if err := rotaRound(ctx, filepath.Join(dir, fmt.Sprint("rota", round)), into); err != nil {
			return err
		}
	}
	return nil
}

func rotaRound(ctx context.Context, dir string, into results) error {
	return withRota(ctx, dir, nil, func(r *rota) error {
		if err := r.measureLag(ctx, "Rota", into.once); err != nil {
			return err
		}
		if err := compare(ctx, "Rota", r, into.once); err != nil {
			return err
		}
		if err := into.once("Rota: "+longChainName, timed(func() (time.Duration, error) { return r.chain(ctx, 1000) })); err != nil {
			return err
		}
		return into.once("Rota: "+wideFanName, timed(func() (time.Duration, error) { return r.fan(ctx, 5000) }))
	})
}

func manySuite(ctx context.Context, dir string, into results) error {
	return withRota(ctx, dir, nil, func(r *rota) error {
		if err := r.apply(ctx, "other", 100_000, notDue()); err != nil {
			return err
		}
		if err := r.measureLag(ctx, "many", into.repeat); err != nil {
			return err
		}
		return r.measureRest("many", into)
	})
}

func idleSuite(ctx context.Context, dir string, into results) error {
	return withRota(ctx, dir, nil, func(r *rota) error {
		if err := r.apply(ctx, "other", 200, notDue()); err != nil {
			return err
		}
		return r.measureRest("idle", into)
	})
}

// costSuite gives what a one-step run costs a server, in CPU and on disk.
func costSuite(ctx context.Context, dir string, into results) error {
	if err := withRota(ctx, dir, nil, func(r *rota) error {
		return into.repeat("a run: server CPU, ms", func() (float64, error) {
			before, _, early := r.usage()
			_, err := r.many(ctx)
			after, _, late := r.usage()
			return millis(after-before) / rateRuns, cmp.Or(early, err, late)
		})
	}); err != nil {
		return err
	}
	for name, pattern := range map[string]string{"the store": datadir.Database, "Temporal": datadir.Temporal + "/*.db"} {
		files, _ := filepath.Glob(filepath.Join(dir, "data", pattern)) // The pattern is sound.
		var size int64
		for _, file := range files {
			used, err := bytesInUse(file)
			if err != nil {
				return err
			}
			size += used
		}
		into["a run: kB in "+name] = []float64{float64(size) / 1000 / float64(rateRuns**rounds)}
	}
	return nil
}

// bytesInUse is the size of a SQLite database with its log applied.
func bytesInUse(file string) (size int64, err error) {
	db, err := sql.Open("sqlite", file)
	if err != nil {
		return 0, err
	}
	err = db.QueryRow("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size").Scan(&size)
	return size, errors.Join(err, db.Close())
}

// soakSuite has 200 DAGs make ten runs a second, and samples memory through each quarter of the time.
func soakSuite(ctx context.Context, dir string, into results) error {
	return withRota(ctx, dir, nil, func(r *rota) error {
		for second := range 20 {
			schedule := fmt.Sprintf("schedule: '%d/20 * * * * *'\n", second)
			if err := r.apply(ctx, fmt.Sprintf("soak%d-", second), 10, schedule+oneStep); err != nil {
				return err
			}
		}
		for quarter := 1; quarter <= 4; quarter++ {
			if err := into.repeat(fmt.Sprintf("under load, quarter %d: %s", quarter, memoryName), func() (float64, error) {
				time.Sleep(*soakFor / 4 / time.Duration(*rounds))
				_, resident, err := r.usage()
				return resident, err
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

func remoteSuite(ctx context.Context, dir string, into results) error {
	return withRota(ctx, dir, nil, func(r *rota) error {
		r.group = "remote"
		created, err := client.Post[struct{ Token string }](ctx, r.api, "/tokens", map[string]any{"name": "w", "role": "worker", "groups": []string{r.group}})
		if err != nil {
			return err
		}
		worker, err := background(dir, "worker", "--group", r.group, "--server", r.api.Server(), "--token", created.Token)
		if err != nil {
			return err
		}
		defer end(worker)
		return compare(ctx, "remote worker", r, into.repeat)
	})
}

func aloneSuite(ctx context.Context, dir string, into results) error {
	file := filepath.Join(dir, "first.yaml")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(file, []byte("steps: {a: {run: date +%s%N > began}}"), 0o600); err != nil {
		return err
	}
	return into.repeat("rota run until its first step, ms", timed(func() (time.Duration, error) {
		began := time.Now()
		if output, err := exec.CommandContext(ctx, *binary, "run", file).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%w\n%s", err, output)
		}
		text, _ := os.ReadFile(filepath.Join(dir, "began")) // With none, parsing fails.
		nanos, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		return time.Unix(0, nanos).Sub(began), err
	}))
}
