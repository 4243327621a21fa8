package store

import (
	"path/filepath"
	"testing"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

func TestTheWatermarksAndWaitsOfTheFirstFormatCarryOn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rota.db")
	db, err := sqlite{path, true}.open()
	require.NoError(t, err)
	migrator, err := newMigrator(db, goose.DialectSQLite3)
	require.NoError(t, err)
	_, err = migrator.UpTo(t.Context(), 1)
	require.NoError(t, err)
	db.MustExec(`INSERT INTO runs VALUES ('inc-1', 1, 'inc', 1, 1, 1, 'succeeded', '', 1000, '1970-01-01', 0, 1000, 0, NULL, 'manual', '', 'null',
		FALSE, '', 0, '', '', '{}', '{"mark":7}', 0, FALSE, '', '', FALSE, FALSE, 0, 1000, 1000, 1000)`)
	db.MustExec(`INSERT INTO attempts VALUES (2, 'down-1', 1, 'a', 0, FALSE, 1, 1, 'parked', 'waiting', '', FALSE, '', 0, 'down', 0, '', '', '', '', '', '',
		FALSE, '', '', 0, '', 'date:inc:1970-01-02', NULL, 1000, NULL)`)
	require.NoError(t, db.Close())

	s := openAt(t, path, noon)
	defer func() { require.NoError(t, s.Close()) }()
	r := s.Read(t.Context())
	runs, err := r.LastOfParamSet("inc", "", model.At(noon), "", 1)
	require.NoError(t, err)
	require.Equal(t, "7", string(runs[0].Outputs["mark"]))
	wakeups, err := r.Wakeups(10)
	require.NoError(t, err)
	require.Equal(t, []model.Wakeup{{ID: 2, RunID: "down-1", Generation: 1, Step: "a", Part: model.Whole}}, wakeups)
}
