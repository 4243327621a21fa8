package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

func TestEventsWithoutRunAreThoseThatOneDAGDidNotHear(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		for key, dag := range map[string]string{"heard": "job", "unheard": "other"} {
			event := model.Event{Name: "paid", Key: key}
			require.NoError(t, s.Update(t.Context(), func(tx *Tx) error { _, err := tx.AddEvent(&event); return err }))
			addRun(t, s, model.Run{DAG: dag, EventID: event.ID, ScheduledAt: model.At(noon)})
		}
		events, err := s.Read(t.Context()).EventsWithoutRun("paid", "job", model.At(noon), 10)
		require.NoError(t, err)
		require.Len(t, events, 1)
		require.Equal(t, "unheard", events[0].Key)
	})
}

func TestOpenVersionsHasOneOpenRunOfEach(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		var ids []string
		for i, state := range []model.State{model.Running, model.Queued, model.Queued, model.Succeeded, model.Failed} {
			run, _ := addRun(t, s, model.Run{DAG: "job", VersionID: int64(i / 2), State: state, ScheduledAt: model.At(noon)})
			ids = append(ids, run.ID)
		}
		runs, err := s.Read(t.Context()).OpenVersions()
		require.NoError(t, err)
		require.Equal(t, []model.Run{{ID: ids[0]}, {ID: ids[2], VersionID: 1}}, runs)
	})
}

func TestAFileIsInForceUntilItsDefinitionIsDeleted(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		require.NoError(t, s.Update(t.Context(), func(tx *Tx) error {
			version := model.Version{Kind: "dag", Name: "job", File: "/dags/job.yaml"}
			require.NoError(t, tx.AddVersion(&version))
			for _, deleted := range []bool{false, true} {
				row := model.Definition{Kind: "dag", Name: "job", VersionID: version.ID, FromFolder: true, Deleted: deleted}
				require.NoError(t, tx.SaveDefinition(row))
				inForce, err := tx.FileInForce(version.File)
				require.NoError(t, err)
				require.Equal(t, !deleted, inForce)
			}
			return nil
		}))
	})
}
