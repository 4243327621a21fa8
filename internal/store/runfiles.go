package store

import (
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
)

var runFiles = newTable[model.RunFile]("run_files", "run_id", "step", "part", "path")

// produced is the files that count: those of attempts that have succeeded.
const produced = `SELECT f.* FROM run_files f WHERE f.run_id = ? AND (SELECT state FROM attempts WHERE id = f.attempt_id) = 'succeeded'`

// SaveRunFiles records an attempt's files in place of those of its part's earlier ones. It refuses content that is not in storage.
func (tx *Tx) SaveRunFiles(a model.Attempt, files []model.RunFile) error {
	if err := tx.deleteRunFiles(`run_id = ? AND step = ? AND part = ?`, a.RunID, a.Step, a.Position()); err != nil {
		return err
	}
	var described []manifest.File
	for _, f := range files {
		if !f.Removed {
			described = append(described, f.File())
		}
	}
	if err := tx.useContents(described, false); err != nil {
		return err
	}
	for _, f := range files {
		if err := runFiles.add(tx, f); err != nil {
			return err
		}
	}
	return nil
}

// deleteRunFiles has their contents checked for other uses, at once unless someone holds them. It costs no round trip.
func (tx *Tx) deleteRunFiles(where string, args ...any) error {
	err := tx.exec(`UPDATE contents SET check_at = COALESCE(check_at, ?) WHERE NOT kept AND NOT discarded
		AND hash IN (SELECT hash FROM run_files WHERE `+where+`)`, append([]any{model.At(tx.Now)}, args...)...)
	if err != nil {
		return err
	}
	return tx.exec(`DELETE FROM run_files WHERE `+where, args...)
}

// FilesOfSteps lists what some steps of a run have produced, in no order, stopping somewhere past a limit.
func (r *Reader) FilesOfSteps(run string, steps []string, limit int) (files []model.RunFile, err error) {
	for chunk := range inFewLengths(steps) {
		some, err := all[model.RunFile](r, produced+` AND f.step`+in(chunk)+` LIMIT ?`, append(withList(chunk, run), limit+1)...)
		if files = append(files, some...); err != nil || len(files) > limit {
			return files, err
		}
	}
	return files, nil
}

// FileSearch picks among a run's files. Its zero fields, and a Part of model.Whole, pick all.
type FileSearch struct {
	// All adds empty folders and deletions.
	All bool

	// Path is a file, and Within also a folder with all that is below it.
	Path, Within  string
	Step          string
	Part          int
	Offset, Limit int
}

// RunFiles lists what a run's steps have produced, by path. It has only regular files.
func (r *Reader) RunFiles(run string, search FileSearch) ([]model.RunFile, error) {
	where := conditions{produced, []any{run}}
	where.add(!search.All, `NOT f.is_dir AND NOT f.removed`)
	where.add(search.Path != "", `f.path = ?`, search.Path)
	where.add(search.Within != "", `f.path >= ? AND f.path < ? AND (f.path = ? OR f.path > ?)`, search.Within, search.Within+"0", search.Within, search.Within+"/")
	where.add(search.Step != "", `f.step = ?`, search.Step)
	where.add(search.Part != model.Whole, `f.part = ?`, search.Part)
	return all[model.RunFile](r, where.query+` ORDER BY f.path, f.step, f.part LIMIT ? OFFSET ?`, append(where.args, search.Limit, search.Offset)...)
}
