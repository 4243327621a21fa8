package storage_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/storage"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/testdb"
)

func describe(path, content string) manifest.File {
	f, _ := manifest.Describe(path, 0o644, strings.NewReader(content))
	return f
}

func onEachDatabase(t *testing.T, config store.Config, test func(*testing.T, *store.Store)) {
	for _, name := range []string{"sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			config := config
			if config.Path = filepath.Join(t.TempDir(), "rota.db"); name == "postgres" {
				config.URL = testdb.Postgres(t)
			}
			db, err := store.Open(t.Context(), config)
			require.NoError(t, err)
			defer db.Close()
			test(t, db)
		})
	}
}

func TestAManifestIsSavedOnlyWithAllItsContent(t *testing.T) {
	onEachDatabase(t, store.Config{}, func(t *testing.T, db *store.Store) {
		s := storage.InFolder(db, t.TempDir())
		m := manifest.Manifest{describe("a", "one"), describe("b", "one"), describe("c", ""), describe("d", "two"), {Path: "e", Link: "a"}}
		save := func() (string, error) {
			return store.Get(t.Context(), db, func(tx *store.Tx) (string, error) { return tx.SaveManifest(m) })
		}

		missing, err := s.Missing(t.Context(), m)
		require.NoError(t, err)
		require.Equal(t, []manifest.File{m[0], m[2], m[3]}, missing)
		require.ErrorIs(t, s.Put(t.Context(), missing, strings.NewReader("onetwx")), model.ErrInvalid)
		require.ErrorIs(t, s.Put(t.Context(), missing, strings.NewReader("onetw")), manifest.ErrCutShort)
		_, err = save()
		require.ErrorIs(t, err, model.ErrConflict)

		require.NoError(t, s.Put(t.Context(), missing, strings.NewReader("onetwo")))
		missing, err = s.Missing(t.Context(), m)
		require.NoError(t, err)
		require.Empty(t, missing)
		id, err := save()
		require.NoError(t, err)
		saved, err := db.Read(t.Context()).Manifest(id)
		require.NoError(t, err)
		require.Equal(t, m, saved)

		stream, err := s.Open(t.Context(), m[3], m[2], m[1])
		require.NoError(t, err)
		defer stream.Close()
		text, err := io.ReadAll(stream)
		require.NoError(t, err)
		require.Equal(t, "twoone", string(text))
	})
}
