// Package persistence makes, tunes and upgrades the SQLite files of the embedded Temporal server.
package persistence

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite" // Also registers the driver.
	"go.temporal.io/server/schema"
	sqliteschema "go.temporal.io/server/schema/sqlite"
)

// Visibility, the index behind lists of workflows, has a file of its own so
// that its many writes wait neither for the main file's lock nor for its syncs.
const (
	MainFile       = "temporal.db"
	VisibilityFile = "temporal-visibility.db"
)

// The levels of SQLite's pragma synchronous.
const (
	syncNothing     = "0"
	syncCheckpoints = "1" // A power cut can lose the last commits, but corrupts nothing.
	syncCommits     = "2"
)

// Folder is the folder of Temporal's SQLite files.
type Folder struct {
	Dir string
	// Ephemeral files are never synced to disk.
	Ephemeral bool
}

// Config returns Temporal's settings for one of the files.
func (f Folder) Config(file string) *config.SQL {
	synchronous := syncCommits
	switch {
	case f.Ephemeral:
		synchronous = syncNothing
	case file == VisibilityFile:
		synchronous = syncCheckpoints
	}
	return &config.SQL{
		PluginName:   sqliteplugin.PluginName,
		DatabaseName: uriPath(filepath.Join(f.Dir, file)),
		ConnectAttributes: map[string]string{
			"mode":         "rw", // Never make an empty file in place of a missing one.
			"journal_mode": "wal",
			"synchronous":  synchronous,
			"fullfsync":    "1", // On macOS a plain sync leaves the data in the drive's cache.
			"busy_timeout": "10000",
		},
	}
}

// uriPath escapes a path for a "file:" URI, where ?, # and % are special.
func uriPath(path string) string {
	return (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
}

// Each index of the visibility table slows every run down, and together they took a third of the CPU.
// These serve the Web UI's list and its filters by ID, status and DAG; other filters still work, by scanning.
// The triggers and computed columns that go serve only search attributes that Rota does not set.
var (
	keptIndexes = []string{"default_idx", "by_workflow_id", "by_status", "by_keyword_01"}
	optional    = regexp.MustCompile(`(?ms)^CREATE INDEX (\w+).*?;$|^CREATE TRIGGER .*?^END;$`)
	computed    = regexp.MustCompile(`(?m)^ +(\w+) +\S+( +GENERATED ALWAYS AS .*),$`)
	keptColumns = regexp.MustCompile(`^Keyword\d+$`)
)

// currentSchema gives the stamp and the SQL of a new file.
func currentSchema(file string) (stamp, string, error) {
	if file == MainFile {
		text, err := fs.ReadFile(schema.Assets(), "sqlite/v3/temporal/schema.sql")
		return stamp{sqliteschema.Version, serverVersion()}, string(text), err
	}
	text, err := fs.ReadFile(schema.Assets(), "sqlite/v3/visibility/schema.sql")
	lean := optional.ReplaceAllStringFunc(string(text), func(statement string) string {
		if slices.Contains(keptIndexes, strings.Fields(statement)[2]) {
			return statement
		}
		return ""
	})
	lean = computed.ReplaceAllStringFunc(lean, func(line string) string {
		if parts := computed.FindStringSubmatch(line); !keptColumns.MatchString(parts[1]) {
			return strings.Replace(line, parts[2], "", 1)
		}
		return line
	})
	// The visibility schema changes while its version number stays the same.
	return stamp{fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(lean))), serverVersion()}, lean, err
}

// Prepare makes the files that are missing and upgrades the others.
func (f Folder) Prepare() error {
	for _, file := range Files {
		want, schemaSQL, err := currentSchema(file)
		if err != nil {
			return err
		}
		path := filepath.Join(f.Dir, file)
		got, err := readStamp(path, want)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if err = f.create(path, schemaSQL, want); err != nil {
				err = fmt.Errorf("create %s: %w", path, err)
			}
		case err == nil && got != want:
			err = upgrade(path, got, want, schemaSQL)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// create builds the file under another name, so that a crash at any point
// leaves at path either nothing or the whole schema.
func (f Folder) create(path, schemaSQL string, version stamp) error {
	draft := path + ".new"
	// The log of a file that was deleted would be replayed into the new one.
	for _, leftover := range []string{draft, path + "-wal", path + "-shm"} {
		if err := os.Remove(leftover); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// SQLite would make the file readable by everyone.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	if err := f.writeSchema(draft, schemaSQL, version); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	if f.Ephemeral {
		return nil
	}
	dir, err := os.Open(f.Dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f Folder) writeSchema(path, schemaSQL string, version stamp) error {
	dsn := "file:" + uriPath(path) + "?_pragma=journal_mode(off)&_pragma=fullfsync(1)"
	if f.Ephemeral {
		dsn += "&_pragma=synchronous(off)"
	}
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return err
	}
	_, err = db.Exec("BEGIN;\n"+schemaSQL+`;
		CREATE TABLE rota_schema (version TEXT NOT NULL, server TEXT NOT NULL);
		INSERT INTO rota_schema VALUES (?, ?);
		COMMIT`, version.schema, version.server)
	return errors.Join(err, db.Close())
}
