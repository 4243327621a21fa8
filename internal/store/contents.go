package store

import (
	"crypto/rand"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
)

// Content is the record of one object in storage.
type Content struct {
	Object string `db:"object"`
	Hash   string `db:"hash"`
	Size   int64  `db:"size"`
	Stored bool   `db:"stored"`
}

// ContentHold is how long content that has been reserved is safe from deletion while nothing uses it.
const ContentHold = 24 * time.Hour

// inFewLengths cuts a list into chunks whose lengths are powers of two, since each length is a statement to prepare.
func inFewLengths[T any](list []T) iter.Seq[[]T] {
	const longest = 512
	return func(yield func([]T) bool) {
		for rest := list; len(rest) > 0; {
			length := min(1<<(bits.Len(uint(len(rest)))-1), longest)
			if !yield(rest[:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}

// forKeys runs a statement that ends in a column for all of a list of its values, always in one order, and joins the rows that it returns.
func forKeys[T any](r *Reader, keys []string, statement, after string, args ...any) (rows []T, err error) {
	for chunk := range inFewLengths(slices.Compact(slices.Sorted(slices.Values(keys)))) {
		some, err := all[T](r, statement+in(chunk)+` `+after, withList(chunk, slices.Clone(args)...)...)
		if err != nil {
			return nil, err
		}
		rows = append(rows, some...)
	}
	return rows, nil
}

func hashesOf(files []manifest.File) (hashes []string) {
	for _, f := range manifest.Contents(files) {
		hashes = append(hashes, f.Hash)
	}
	return hashes
}

func byHash(contents []Content, err error) (map[string]Content, error) {
	found := make(map[string]Content, len(contents))
	for _, c := range contents {
		found[c.Hash] = c
	}
	return found, err
}

// Contents finds, by hash, the records of the files' contents.
func (r *Reader) Contents(files []manifest.File) (map[string]Content, error) {
	return byHash(forKeys[Content](r, hashesOf(files), `SELECT object, hash, size, stored FROM contents WHERE NOT discarded AND hash`, ``))
}

// ReserveContents gives each of the files' contents an object, if it has none, and holds it for ContentHold.
func (tx *Tx) ReserveContents(files []manifest.File) (map[string]Content, error) {
	var reserved []Content
	until, suffix := model.At(tx.Now.Add(ContentHold)), "-"+strings.ToLower(rand.Text()[:10])
	for hashes := range inFewLengths(slices.Sorted(slices.Values(hashesOf(files)))) {
		var values []any
		for _, hash := range hashes {
			values = append(values, hash[:2]+"/"+hash+suffix, hash, until)
		}
		some, err := all[Content](tx.Reader, `INSERT INTO contents (object, hash, check_at, size, stored, kept, discarded) VALUES `+
			strings.Repeat(`, (?, ?, ?, 0, FALSE, FALSE, FALSE)`, len(hashes))[2:]+`
			ON CONFLICT (hash) WHERE NOT discarded DO UPDATE SET check_at = CASE WHEN contents.kept THEN NULL ELSE excluded.check_at END
			RETURNING object, hash, size, stored`, values...)
		if err != nil {
			return nil, err
		}
		reserved = append(reserved, some...)
	}
	return byHash(reserved, nil)
}

// MarkStored records that objects have been written whole. It reports false if one has been discarded meanwhile.
func (tx *Tx) MarkStored(contents []Content) (bool, error) {
	for chunk := range inFewLengths(contents) {
		var values []any
		for _, c := range chunk {
			values = append(values, c.Object, c.Size)
		}
		marked, err := all[bool](tx.Reader, `WITH written (name, bytes) AS (VALUES `+strings.Repeat(`, (CAST(? AS TEXT), CAST(? AS BIGINT))`, len(chunk))[2:]+`)
			UPDATE contents SET stored = TRUE, size = written.bytes FROM written WHERE object = written.name AND NOT discarded RETURNING stored`, values...)
		if err != nil || len(marked) < len(chunk) {
			return false, err
		}
	}
	return true, nil
}

// MarkMissing records that objects are not in storage as they should be, so that their contents are asked for again.
func (tx *Tx) MarkMissing(objects []string) error {
	_, err := forKeys[string](tx.Reader, objects, `UPDATE contents SET stored = FALSE WHERE object`, `RETURNING object`)
	return err
}

// StoredContents lists what storage holds, from after an object on.
func (r *Reader) StoredContents(after string, limit int) ([]Content, error) {
	return all[Content](r, `SELECT object, hash, size, stored FROM contents WHERE object > ? AND stored AND NOT discarded ORDER BY object LIMIT ?`, after, limit)
}

// useContents comes before whatever refers to contents. By changing their rows it keeps DiscardContents off them.
func (tx *Tx) useContents(files []manifest.File, forGood bool) error {
	stored, err := byHash(forKeys[Content](tx.Reader, hashesOf(files),
		`UPDATE contents SET check_at = NULL, kept = kept OR ? WHERE stored AND NOT discarded AND hash`, `RETURNING object, hash, size, stored`, forGood))
	if err != nil {
		return err
	}
	for _, f := range files {
		if c := stored[f.Hash]; f.Regular() && (!c.Stored || c.Size != f.Size) {
			return model.Refuse(model.ErrConflict, "the server does not have the content of %s; send it again", f.Path)
		}
	}
	return nil
}

// ContentsToCheck lists objects that may have fallen out of use.
func (r *Reader) ContentsToCheck(limit int) ([]string, error) {
	return all[string](r, `SELECT object FROM contents WHERE check_at <= ? ORDER BY check_at LIMIT ?`, model.At(r.Now), limit)
}

// DiscardContents gives up those of the objects that nothing uses or holds.
func (tx *Tx) DiscardContents(objects []string) error {
	// Locking the rows first lets the next statement see every use that was being added or dropped.
	due, err := forKeys[string](tx.Reader, objects, `UPDATE contents SET check_at = NULL WHERE check_at <= ? AND object`, `RETURNING object`, model.At(tx.Now))
	if err == nil {
		_, err = forKeys[string](tx.Reader, due, `UPDATE contents SET discarded = TRUE
			WHERE NOT kept AND NOT EXISTS (SELECT 1 FROM run_files WHERE run_files.hash = contents.hash) AND object`, `RETURNING object`)
	}
	return err
}

// DiscardedContents lists objects that are to be deleted.
func (r *Reader) DiscardedContents(limit int) ([]string, error) {
	return all[string](r, `SELECT object FROM contents WHERE discarded LIMIT ?`, limit)
}

// ForgetContents drops the records of discarded objects that have been deleted.
func (tx *Tx) ForgetContents(objects []string) error {
	_, err := forKeys[string](tx.Reader, objects, `DELETE FROM contents WHERE discarded AND object`, `RETURNING object`)
	return err
}
