package database

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities"
)

// This also shows that the driver still has the field that the interrupt reads.
func TestCancelStopsSQLiteBetweenRows(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	session, err := Open(ctx, &activities.Step{}, "sqlite::memory:", Queries)
	require.NoError(t, err)
	defer session.Close()
	// The query has a context of its own, so only the session's interrupt can end it.
	rows, err := session.Query(t.Context(), "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i = 1")
	require.NoError(t, err)
	defer rows.Close()
	_, err = rows.Read()
	require.NoError(t, err)

	cancel()
	_, err = rows.Read()
	require.ErrorContains(t, err, "interrupted")
}

func TestSQLiteSyncsThroughTheDrivesCache(t *testing.T) {
	session, err := Open(t.Context(), &activities.Step{}, "sqlite::memory:", Queries)
	require.NoError(t, err)
	defer session.Close()
	rows, err := session.Texts(t.Context(), "PRAGMA fullfsync")
	require.NoError(t, err)
	require.Equal(t, [][]string{{"1"}}, rows)
}
