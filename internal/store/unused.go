package store

import (
	"context"
	"errors"
)

// UnusedBytes gives how much of a SQLite file deleted rows have left free.
func UnusedBytes(ctx context.Context, path string) (unused int64, err error) {
	db, err := openAsItIs(path)
	if err != nil {
		return 0, err
	}
	err = db.GetContext(ctx, &unused, `SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size`)
	return unused, errors.Join(err, db.Close())
}
