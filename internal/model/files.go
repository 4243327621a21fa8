package model

import (
	"io/fs"

	"github.com/rota/rota/internal/manifest"
)

// JobFiles says what the folder of a project's attempt holds, and what is kept of it.
type JobFiles struct {
	// Project and Upstream name the lists of the project's files, and of those that earlier steps left. What they name never changes.
	Project  string             `json:"project"`
	Upstream string             `json:"upstream,omitempty"`
	Produces []manifest.Product `json:"produces,omitempty"`
	Part     int                `json:"part" doc:"The attempt's item or shard, or -1."`
}

// ListRequest asks for one of an attempt's lists of files.
type ListRequest struct {
	Ticket   Ticket `json:"ticket"`
	Upstream bool   `json:"upstream,omitempty" doc:"What earlier steps left, in place of the project's files."`
}

// FileList answers it.
type FileList struct {
	Files   manifest.Manifest `json:"files"`
	Removed []string          `json:"removed,omitempty" doc:"The paths that earlier steps have deleted."`
	Notes   []string          `json:"notes,omitempty" doc:"What the log is to say of files that are not there."`
}

// FetchRequest asks for contents from an attempt's lists, one after another.
type FetchRequest struct {
	Ticket Ticket   `json:"ticket"`
	Hashes []string `json:"hashes" maxItems:"5000"`
}

// MaxFetch is the most that one FetchRequest may ask for.
const MaxFetch = 5000

// StoreRequest leads manifest.Contents of its files, which an attempt has produced.
type StoreRequest struct {
	Ticket Ticket            `json:"ticket"`
	Files  manifest.Manifest `json:"files"`
	// Removed has the paths that it was given, and has deleted from what it produces.
	Removed []string `json:"removed,omitempty"`
	// Masked has what may be shown of the paths that hold a secret.
	Masked map[string]string `json:"masked,omitempty"`
}

// RunFile is a file or an empty folder that a step has produced, or its word that later steps are not to have one.
type RunFile struct {
	RunID     string      `db:"run_id" json:"-"`
	Step      string      `db:"step" json:"step"`
	Part      int         `db:"part" json:"part" doc:"Its item or shard, or -1."`
	AttemptID int64       `db:"attempt_id" json:"-"`
	Path      string      `db:"path" json:"path"`
	Hash      string      `db:"hash" json:"sha256,omitempty"`
	Size      int64       `db:"size" json:"size"`
	Mode      fs.FileMode `db:"mode" json:"mode,omitempty"`
	Dir       bool        `db:"is_dir" json:"dir,omitempty"`
	Removed   bool        `db:"removed" json:"removed,omitempty"`
	// SealedPath is the true path, encrypted, if Path has a secret masked.
	SealedPath []byte `db:"sealed_path" json:"-"`
}

// File is the file as a manifest has it.
func (f RunFile) File() manifest.File {
	return manifest.File{Path: f.Path, Hash: f.Hash, Size: f.Size, Mode: f.Mode, Dir: f.Dir}
}

// Label names its producer for people.
func (f RunFile) Label() string { return Label(f.Step, f.Part) }
