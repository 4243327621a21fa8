package placement

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rota/rota/internal/model"
)

func TestWhoLooks(t *testing.T) {
	worker := func(name string, health model.Health) member { return member{model.Worker{Name: name}, health} }
	able := []member{worker("w1", model.HealthReady), worker("w2", model.HealthReady), worker("w3", model.HealthReady), worker("late", model.HealthLate)}
	assert.Equal(t, []string{"w1", "w2", "w3", "late"}, chooseLookers(model.Attempt{Topic: model.LocalFileTopic}, able))
	assert.Equal(t, []string{"w2"}, chooseLookers(model.Attempt{Topic: model.LocalFileTopic, Upstream: model.Names{"gone", "w2", "w1"}}, able))
	assert.Empty(t, chooseLookers(model.Attempt{Topic: model.QueryTopic}, nil))

	shares := map[string]int{}
	for id := range int64(900) {
		a := model.Attempt{ID: 1_800_000_000_000_000 + id, Topic: model.QueryTopic}
		chosen := chooseLookers(a, able)
		if shares[chosen[0]]++; chosen[0] != "w1" {
			assert.Equal(t, chosen, chooseLookers(a, able[1:]), "another's leaving does not move it")
		}
	}
	assert.Len(t, shares, 3)
	for _, share := range shares {
		assert.InDelta(t, 300, share, 100)
	}
}
