package store

import (
	"crypto/rand"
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

const hashesAtOnce = 512

// forHashes runs a statement that ends in IN for each chunk of a list, in one order, and joins the rows that it returns.
// Chunks are padded to a few lengths, since each length is a statement to prepare.
func forHashes[T any](r *Reader, hashes []string, statement, after string, args ...any) (rows []T, err error) {
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(hashes))), hashesAtOnce) {
		values, length := slices.Clone(args), 1<<bits.Len(uint(len(chunk)-1))
		for i := range length {
			values = append(values, chunk[min(i, len(chunk)-1)])
		}
		some, err := all[T](r, statement+` (?`+strings.Repeat(", ?", length-1)+`) `+after, values...)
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

// StoredContents finds, by hash, those of the files' contents that storage holds.
func (r *Reader) StoredContents(files []manifest.File) (map[string]Content, error) {
	return byHash(forHashes[Content](r, hashesOf(files), `SELECT object, hash, size, stored FROM contents WHERE stored AND NOT discarded AND hash IN`, ``))
}

// ReserveContents gives each of the files' contents an object, if it has none, and holds it for ContentHold.
func (tx *Tx) ReserveContents(files []manifest.File) (map[string]Content, error) {
	var reserved []Content
	until, suffix := model.At(tx.Now.Add(ContentHold)), "-"+strings.ToLower(rand.Text()[:10])
	for hashes := slices.Sorted(slices.Values(hashesOf(files))); len(hashes) > 0; {
		length := min(1<<(bits.Len(uint(len(hashes)))-1), hashesAtOnce)
		var values []any
		for _, hash := range hashes[:length] {
			values = append(values, hash[:2]+"/"+hash+suffix, hash, until)
		}
		some, err := all[Content](tx.Reader, `INSERT INTO contents (object, hash, check_at, size, stored, kept, discarded) VALUES `+
			strings.Repeat(`, (?, ?, ?, 0, FALSE, FALSE, FALSE)`, length)[2:]+`
			ON CONFLICT (hash) WHERE NOT discarded DO UPDATE SET check_at = CASE WHEN contents.kept THEN NULL ELSE excluded.check_at END
			RETURNING object, hash, size, stored`, values...)
		if err != nil {
			return nil, err
		}
		reserved, hashes = append(reserved, some...), hashes[length:]
	}
	return byHash(reserved, nil)
}

// MarkStored records that objects have been written whole. It reports false if one has been discarded meanwhile.
func (tx *Tx) MarkStored(contents []Content) (bool, error) {
	for len(contents) > 0 {
		length := min(1<<(bits.Len(uint(len(contents)))-1), hashesAtOnce)
		var values []any
		for _, c := range contents[:length] {
			values = append(values, c.Object, c.Size)
		}
		marked, err := all[bool](tx.Reader, `WITH written (name, bytes) AS (VALUES `+strings.Repeat(`, (CAST(? AS TEXT), CAST(? AS BIGINT))`, length)[2:]+`)
			UPDATE contents SET stored = TRUE, size = written.bytes FROM written WHERE object = written.name AND NOT discarded RETURNING stored`, values...)
		if err != nil || len(marked) < length {
			return false, err
		}
		contents = contents[length:]
	}
	return true, nil
}

// MarkMissing records that storage has lost an object, so that its content is asked for again.
func (tx *Tx) MarkMissing(object string) error {
	return tx.exec(`UPDATE contents SET stored = FALSE WHERE object = ?`, object)
}

// useContents comes before whatever refers to contents. By changing their rows it keeps DiscardContents off them.
func (tx *Tx) useContents(files []manifest.File, forGood bool) error {
	stored, err := byHash(forHashes[Content](tx.Reader, hashesOf(files),
		`UPDATE contents SET check_at = NULL, kept = kept OR ? WHERE stored AND NOT discarded AND hash IN`, `RETURNING object, hash, size, stored`, forGood))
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
