package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
)

// SaveManifest stores a project's list of files for good, and returns the ID for its versions to name.
// It refuses one that is unsound, or has content that is not in storage.
func (tx *Tx) SaveManifest(m manifest.Manifest) (id string, err error) {
	id = m.ID()
	if known, err := count(tx.Reader, `SELECT COUNT(*) FROM manifests WHERE id = ?`, id); known > 0 || err != nil {
		return id, err
	}
	if err := m.Check(); err != nil {
		return "", model.Refuse(model.ErrInvalid, "%v", err)
	}
	if err := tx.useContents(m, true); err != nil {
		return "", err
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // Fails only for an unknown level.
	if err := errors.Join(json.NewEncoder(packer).Encode(m), packer.Close()); err != nil {
		return "", err
	}
	return id, tx.exec(`INSERT INTO manifests (id, files) VALUES (?, ?) ON CONFLICT (id) DO NOTHING`, id, packed.Bytes())
}

// Manifest reads one back.
func (r *Reader) Manifest(id string) (m manifest.Manifest, err error) {
	packed, err := one[[]byte](r, "manifest "+id, `SELECT files FROM manifests WHERE id = ?`, id)
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(text).Decode(&m)
	}
	return m, err
}
