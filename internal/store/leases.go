package store

import (
	"github.com/rota/rota/internal/model"
)

// RenewLease keeps a server among those that share the scheduling, and lists them all in order.
func (tx *Tx) RenewLease(server string, until model.Time) ([]string, error) {
	if err := tx.exec(`DELETE FROM leases WHERE expires_at <= ? OR server = ?`, model.At(tx.Now), server); err != nil {
		return nil, err
	}
	if err := tx.exec(`INSERT INTO leases (server, expires_at) VALUES (?, ?)`, server, until); err != nil {
		return nil, err
	}
	return all[string](tx.Reader, `SELECT server FROM leases ORDER BY server`)
}

// ShareFolderView stores a digest of what a server's watched folder defines, and reports whether all others have the same.
func (tx *Tx) ShareFolderView(server, digest string, until model.Time) (bool, error) {
	tx.LockNamed("folder views")
	if err := tx.exec(`DELETE FROM folder_views WHERE expires_at <= ? OR server = ?`, model.At(tx.Now), server); err != nil {
		return false, err
	}
	if err := tx.exec(`INSERT INTO folder_views (server, digest, expires_at) VALUES (?, ?, ?)`, server, digest, until); err != nil {
		return false, err
	}
	others, err := count(tx.Reader, `SELECT COUNT(*) FROM folder_views WHERE digest <> ?`, digest)
	return others == 0, err
}
