package runs

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
	"github.com/rota/rota/internal/secrets/vault"
)

func TestASubmissionOfFormat1StillHidesItsSecrets(t *testing.T) {
	keys, err := vault.New("a key that is long enough")
	require.NoError(t, err)
	for stored, shown := range map[string]string{`["hunter22"]`: "key ***", `null`: "key hunter22"} {
		hidden, err := (&Service{Config: Config{Vault: keys}}).SubmissionSecrets(model.Submission{LogID: 7, Group: "etl", Secrets: keys.Seal("dispatch 7", []byte(stored))})
		require.NoError(t, err)
		require.Equal(t, shown, mask.Of(hidden...).Text("key hunter22"))
	}
}
