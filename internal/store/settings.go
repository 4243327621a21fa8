package store

import (
	"context"
	"errors"
)

// Setting reads a fact about the installation, or "".
func (r *Reader) Setting(name string) (string, error) {
	value, _, err := first[string](r.lock(namedLock, "setting "+name, exclusive), `SELECT value FROM settings WHERE name = ?`, name)
	return value, err
}

// SaveSetting adds or replaces one.
func (tx *Tx) SaveSetting(name, value string) error {
	return tx.exec(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
}

// KeySetting holds the fingerprint of the key that seals the store's secrets.
const KeySetting = "key"

// KeyOf reads KeySetting from a SQLite file without migrating it. It is empty until a server has started on the file.
func KeyOf(ctx context.Context, path string) (fingerprint string, err error) {
	db, err := openAsItIs(path)
	if err != nil {
		return "", err
	}
	var setUp bool
	err = db.GetContext(ctx, &setUp, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'settings')`)
	if setUp {
		err = db.GetContext(ctx, &fingerprint, `SELECT COALESCE(MAX(value), '') FROM settings WHERE name = ?`, KeySetting)
	}
	return fingerprint, errors.Join(err, db.Close())
}
