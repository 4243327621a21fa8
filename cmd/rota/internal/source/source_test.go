package source_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/cmd/rota/internal/source"
)

func TestEveryAddressOfARepositoryHasOneName(t *testing.T) {
	for want, addresses := range map[string][]string{
		"git.example.com/acme/etl": {
			"https://git.example.com/acme/etl.git", "https://Git.Example.com:8443/Acme/etl/", "git://git.example.com/acme/etl",
			"https://ci:hunter2@git.example.com/acme/etl.git", "https://hunter2@git.example.com/acme/etl?token=hunter2",
			"https://ci:hun@ter2@git.example.com/acme/etl", "https://git.example.com/scm/acme/etl.git",
			"git@git.example.com:acme/etl.git", "git.example.com:/acme/etl", "ssh://git@ssh.git.example.com:443/acme/etl.git",
		},
		"dev.azure.com/acme/data/etl": {"https://acme@dev.azure.com/acme/data/_git/etl", "git@ssh.dev.azure.com:v3/acme/data/etl"},
		"git.example.com/scm/etl":     {"git@git.example.com:scm/etl.git"},
		"/srv/git/Etl":                {"/srv/git/Etl.git", "file:///srv/git/Etl.git/", "/srv/git/Etl/.git"},
	} {
		for _, address := range addresses {
			name, ok := source.Remote(address)
			require.True(t, ok, address)
			require.Equal(t, want, name, address)
		}
	}
}

func TestAnAddressThatMightLeakAPasswordHasNoName(t *testing.T) {
	for _, address := range []string{
		"", "../etl.git", "https://ci:hun/ter2@git.example.com/etl", "https://ci:12/34@git.example.com/etl",
		"https://hun/ter2#x@git.example.com/etl", "ci:hunter2@git.example.com/etl", "ext::tunnel --token hunter2",
	} {
		_, ok := source.Remote(address)
		require.False(t, ok, address)
	}
}
