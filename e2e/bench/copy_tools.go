package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	orderColumns = "id bigint, customer text, zip text, day date, amount decimal(12,2), note text"
	// DuckDB is told the types of lines that come through a pipe, which it cannot read twice.
	duckColumns = "{id: bigint, customer: text, zip: text, day: date, amount: 'decimal(12,2)', note: text}"
	makeOrders  = `SELECT i AS id, 'customer ' || i %% 9973 AS customer, lpad((i %% 99991)::text, 5, '0') AS zip, make_date(2027, i %% 12 + 1, i %% 28 + 1) AS day,
		((i %% 500000) * 0.01)::decimal(12,2) AS amount, 'order, number ' || i AS note FROM range(%d) AS rows (i)`
	summary = "SELECT count(*), sum(id), sum(length(customer) + length(zip) + length(note)), max(day), sum(CAST(round(amount * 100) AS integer)) FROM "
)

var databases = []string{"postgres", "mysql", "sqlite"}

func isFile(kind string) bool { return !slices.Contains(databases, kind) }

// tools writes the shell commands of the native tools, for a file or a table that is named source or target.
type tools struct {
	dir string
	// servers are the URLs from the environment, and database is what is made on each.
	servers  map[string]url.URL
	database string
	// expected is the summary of the rows.
	expected string
}

func newTools(ctx context.Context, dir string, kinds []string) (*tools, error) {
	t := &tools{dir: dir, servers: map[string]url.URL{}, database: "rota_bench_" + strings.ToLower(rand.Text())}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return t, err
	}
	for kind, variable := range map[string]string{"postgres": "ROTA_TEST_POSTGRES", "mysql": "ROTA_TEST_MYSQL"} {
		if !slices.Contains(kinds, kind) {
			continue
		}
		server, err := url.Parse(os.Getenv(variable))
		if err != nil || server.Host == "" {
			return t, fmt.Errorf("set %s to the URL of a user who may create databases", variable)
		}
		t.servers[kind] = *server
		if _, err := t.run(ctx, t.client(kind, "", "CREATE DATABASE "+t.database)); err != nil {
			return t, err
		}
	}
	expected, err := t.run(ctx, duckdb(fmt.Sprintf("COPY ("+makeOrders+") TO 'source.csv'; %s'source.csv'", *copyRows, summary)))
	t.expected = expected
	return t, err
}

func (t *tools) close() {
	for kind := range t.servers {
		if _, err := t.run(context.Background(), t.client(kind, "", "DROP DATABASE IF EXISTS "+t.database)); err != nil {
			log.Print(err)
		}
	}
}

// run returns what a command prints, with a space between values.
func (t *tools) run(ctx context.Context, script string) (string, error) {
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-ec", script)
	command.Dir, command.Stderr = t.dir, &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, &complaints)
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(string(output), "|", " ")), " "), nil
}

func shellWords(words ...string) (text string) {
	for _, word := range words {
		text += "'" + strings.ReplaceAll(word, "'", `'\''`) + "' "
	}
	return text
}

func duckdb(query string) string { return shellWords("duckdb", "-list", "-noheader", "-c", query) }

// url is that of the benchmark's database, or of the server if name is empty.
func (t *tools) url(kind, name string) string {
	if kind == "sqlite" {
		return "sqlite:" + filepath.Join(t.dir, name+".db")
	}
	server := t.servers[kind]
	if name != "" {
		server.Path = "/" + t.database
	}
	return server.String()
}

// client runs a command in a database's own client. On SQLite each table has a file of its own.
func (t *tools) client(kind, name string, commands ...string) string {
	switch kind {
	case "postgres":
		return shellWords("psql", "-XqAt", t.url(kind, name), "-c", commands[0])
	case "mysql":
		server := t.servers[kind]
		password, _ := server.User.Password()
		words := []string{"env", "MYSQL_PWD=" + password, "mariadb", "--no-defaults", "--protocol=tcp", "--local-infile", "--quick", "--batch", "--skip-column-names",
			"-h", server.Hostname(), "-P", cmp.Or(server.Port(), "3306"), "-u", server.User.Username(), "-e", commands[0]}
		if name != "" {
			words = append(words, t.database)
		}
		return shellWords(words...)
	}
	return shellWords(append([]string{"sqlite3", "-bail", name + ".db"}, commands...)...)
}

func (t *tools) loadCSV(kind, name string) string {
	return t.client(kind, name, map[string]string{
		"postgres": `\copy ` + name + " FROM 'source.csv' CSV HEADER",
		"mysql":    "LOAD DATA LOCAL INFILE 'source.csv' INTO TABLE " + name + ` FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES`,
		"sqlite":   ".import --csv --skip 1 source.csv " + name,
	}[kind])
}

// exportLines prints the source with tabs between values, which all the tools can read.
func (t *tools) exportLines(kind string) string {
	switch kind {
	case "postgres":
		return t.client(kind, "source", `\copy source TO pstdout`)
	case "mysql":
		return t.client(kind, "source", "SELECT * FROM source")
	case "sqlite":
		return t.client(kind, "source", ".mode tabs", "SELECT * FROM source")
	}
	return duckdb("COPY (FROM 'source." + kind + `') TO '/dev/stdout' (FORMAT csv, DELIMITER '\t', HEADER false)`)
}

func (t *tools) importLines(kind string) string {
	switch kind {
	case "postgres":
		return t.client(kind, "target", `\copy target FROM pstdin`)
	case "mysql":
		return t.client(kind, "target", "LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE target")
	case "sqlite":
		return t.client(kind, "target", ".mode tabs", ".import /dev/stdin target")
	}
	return duckdb(writeFile(`read_csv('/dev/stdin', delim = '\t', header = false, auto_detect = false, columns = `+duckColumns+")", "target", kind))
}

func writeFile(from, name, kind string) string {
	return fmt.Sprintf("COPY (FROM %s) TO '%s.%s' %s", from, name, kind, map[string]string{"json": "(ARRAY true)"}[kind])
}

// nativeCopy is one tool where one can do it, and otherwise two with a pipe between them.
func (t *tools) nativeCopy(from, to string) string {
	switch {
	case isFile(from) && isFile(to):
		return duckdb(writeFile("'source."+from+"'", "target", to))
	case from == "csv":
		return t.loadCSV(to, "target")
	case from == "postgres" && to == "csv":
		return t.client(from, "source", `\copy source TO 'target.csv' CSV HEADER`)
	case from == "sqlite" && to == "csv":
		return t.client(from, "source", ".mode csv", ".headers on", ".once target.csv", "SELECT * FROM source")
	case from == "mysql" && to == "csv": // Its client writes only tabs.
		return "{ printf 'id\\tcustomer\\tzip\\tday\\tamount\\tnote\\n'; " + t.exportLines(from) + "; } >target.csv"
	}
	return t.exportLines(from) + "| " + t.importLines(to)
}

func (t *tools) dag(from, source, to, target string) string {
	place := func(kind, name string) string {
		if isFile(kind) {
			return fmt.Sprintf("{file: %q}", filepath.Join(t.dir, name+"."+kind))
		}
		return fmt.Sprintf("{db: %q, table: %s}", t.url(kind, name), name)
	}
	return fmt.Sprintf("steps: {a: {uses: copy, with: {from: %s, to: %s}}}", place(from, source), place(to, target))
}

// withRotaAlone converts a file, for the format that no other tool here has.
func (t *tools) withRotaAlone(ctx context.Context, from, to, name string) error {
	_, err := t.run(ctx, shellWords("echo", t.dag(from, name, to, name))+">convert.yaml; "+shellWords(*binary, "run", "convert.yaml"))
	return err
}

func (t *tools) makeSource(ctx context.Context, kind string) (err error) {
	switch {
	case kind == "csv":
	case kind == "xlsx":
		err = t.withRotaAlone(ctx, "csv", kind, "source")
	case isFile(kind):
		_, err = t.run(ctx, duckdb(writeFile(fmt.Sprintf("("+makeOrders+")", *copyRows), "source", kind)))
	default: // The first read of a PostgreSQL table writes to it.
		_, err = t.run(ctx, t.client(kind, "source", "CREATE TABLE source ("+orderColumns+")")+";"+t.loadCSV(kind, "source")+";"+t.client(kind, "source", summary+"source"))
	}
	return err
}

func (t *tools) emptyTarget(ctx context.Context, kind string) error {
	script := "rm -f target.*;"
	if !isFile(kind) {
		script += t.client(kind, "target", "DROP TABLE IF EXISTS target; CREATE TABLE target ("+orderColumns+")") + ";"
	}
	if kind == "postgres" { // So that neither side pays for the other's writes.
		script += t.client(kind, "target", "ALTER TABLE target SET (autovacuum_enabled = false)") + ";" + t.client(kind, "target", "CHECKPOINT")
	}
	_, err := t.run(ctx, script)
	return err
}

func (t *tools) checkTarget(ctx context.Context, kind string) error {
	if kind == "xlsx" {
		if err := t.withRotaAlone(ctx, kind, "csv", "target"); err != nil {
			return err
		}
		kind = "csv"
	}
	command := duckdb(summary + "'target." + kind + "'")
	if !isFile(kind) {
		command = t.client(kind, "target", summary+"target")
	}
	found, err := t.run(ctx, command)
	if err == nil && found != t.expected {
		return fmt.Errorf("the target's rows add up to %s, and the source's to %s", found, t.expected)
	}
	return err
}
