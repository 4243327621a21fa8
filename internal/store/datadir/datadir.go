// Package datadir knows the layout of a server's data folder.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// The names in a data folder.
const (
	Database = "rota.db"
	Temporal = "temporal"
	// Files holds the contents of projects' and steps' files, and Steps the folders in which the server's own worker runs them.
	Files = "files"
	Steps = "steps"
	// Key seals secrets and checkpoints. Without it they cannot be read.
	Key = "secrets.key"
	// AdminToken and URL are how the CLI on the same machine finds the server.
	AdminToken = "admin.token"
	URL        = "server.url"
	// Cluster marks the folder of a cluster's server, and Restored one whose server has not started since a restore.
	Cluster  = "cluster"
	Restored = "restored"

	lockFile = "lock"
)

// KeyVariable can hold the key in place of the file.
const KeyVariable = "ROTA_SECRETS_KEY"

// KeyFromVariable trims the key as Read would, so that it stays the same key once it is in a file.
func KeyFromVariable() string { return strings.TrimSpace(os.Getenv(KeyVariable)) }

// TimeLabel is the layout of the time in the name of a safety copy.
const TimeLabel = "20060102T150405Z"

// Dir is the path of a data folder.
type Dir string

// Default is $XDG_DATA_HOME/rota, or ~/.local/share/rota.
func Default() Dir {
	if base := os.Getenv("XDG_DATA_HOME"); base != "" {
		return Dir(filepath.Join(base, "rota"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		return Dir(filepath.Join(home, ".local", "share", "rota"))
	}
	return ".rota"
}

// Path gives the path of a name in the folder.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Has reports whether there is a file or folder of a name.
func (d Dir) Has(name string) bool {
	_, err := os.Lstat(d.Path(name))
	return err == nil
}

// Lock creates the folder if need be, and keeps every other process from locking it until unlock or exit.
func (d Dir) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock := flock.New(d.Path(lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		url, _ := d.Read(URL) // It only makes the message more helpful.
		return nil, fmt.Errorf("another Rota server is already using the data folder %s (%s); stop it, or give this one its own with --data", d, url)
	}
	// The folder may have been made by someone else, with room for all to read.
	if err := os.Chmod(string(d), 0o700); err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { _ = lock.Close() }, nil
}

// Read returns the text of a one-line file, or "" if there is none.
func (d Dir) Read(name string) (string, error) {
	text, err := os.ReadFile(d.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// Write replaces a one-line file, whole and durably, for its owner alone to read.
func (d Dir) Write(name, line string) error {
	file, err := os.CreateTemp(string(d), "."+name)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), d.Path(name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return d.Sync()
}

// Sync makes the folder's list of names durable.
func (d Dir) Sync() error {
	folder, err := os.Open(string(d))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
