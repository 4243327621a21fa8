package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

// firstRelease had one lock for all writes. Its benchmark of them is in internal/ledger.
const firstRelease = "cef8c3f"

const (
	ceilingName    = "store alone: runs a second on PostgreSQL"
	oldCeilingName = ceilingName + ", release 0.1"
)

func ceilingFromAfar(servers int) string {
	return fmt.Sprintf("%s 10 ms away, servers: %d", ceilingName, servers)
}

// ceilingSuite takes turns at the Go benchmarks of the store's writes, today's and those of the first release, which it gets from git.
func ceilingSuite(ctx context.Context, dir string, into results) error {
	if *database == "" {
		log.Println("  left out: it needs -database")
		return nil
	}
	old, current := filepath.Join(dir, "old.test"), filepath.Join(dir, "current.test")
	const build = `mkdir -p "$1" && go test -c -o "$3" github.com/rota/rota/internal/runs &&
		git -C "$(git rev-parse --show-toplevel)" archive ` + firstRelease + ` | tar -x -C "$1" && go -C "$1" test -c -o "$2" ./internal/ledger`
	if output, err := exec.CommandContext(ctx, "sh", "-c", build, "-", filepath.Join(dir, "source"), old, current).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	for range *rounds {
		for _, b := range []struct{ name, binary, benchmark, runs string }{
			{oldCeilingName, old, "WritesOfARun/postgres", "1500x"},
			{ceilingName, current, "WritesOfARun/postgres", "4500x"},
			{"store alone: runs a second on SQLite", current, "WritesOfARun/sqlite", "4500x"},
			{ceilingFromAfar(1), current, "WritesFromAfar/servers=1", "600x"},
			{ceilingFromAfar(3), current, "WritesFromAfar/servers=3", "1800x"},
		} {
			if err := into.once(b.name, func() (float64, error) { return runsASecond(ctx, b.binary, b.benchmark, b.runs) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func runsASecond(ctx context.Context, binary, benchmark, runs string) (float64, error) {
	command := exec.CommandContext(ctx, binary, "-test.run", "^$", "-test.bench", benchmark, "-test.benchtime", runs)
	command.Env = append(os.Environ(), "ROTA_TEST_POSTGRES="+*database)
	output, err := command.CombinedOutput()
	found := regexp.MustCompile(`([\d.]+) runs/s`).FindSubmatch(output)
	if err != nil || found == nil {
		return 0, fmt.Errorf("%v\n%s", err, output) //nolint:errorlint // It may be nil.
	}
	return strconv.ParseFloat(string(found[1]), 64)
}
