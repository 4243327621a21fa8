package idempotency

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rota/rota/internal/model"
)

func TestOnlyTheMethodURLAndBodyMakeARequest(t *testing.T) {
	content := func(with string) string { return ReadRequest([]byte(with)).Content }
	base := content(`{"url": "https://bank/pay?a=1&b=2", "body": {"to": "ann", "amount": 10}}`)
	for _, same := range []string{
		`{"URL": "https://bank/pay?b=2&a=1#top", "method": "post", "body": {"amount": 10, "to": "ann"}}`,
		`{"url": "https://bank/pay?a=1", "query": {"b": 2, "c": null}, "body": "{\"to\": \"ann\", \"amount\": 10}"}`,
		`{"url": "https://u:p@bank/pay?a=1&b=2&access_token=x", "body": {"to": "ann", "amount": 10, "token": "y"}}`,
		`{"url": "https://bank/pay?a=1&b=2", "body": {"to": "ann", "amount": 10}, "headers": {"X": "1"}, "status": 201, "save": "f", "timeout": "1s"}`,
	} {
		require.Equal(t, base, content(same), same)
	}
	for _, other := range []string{
		`{"url": "https://bank/pay?a=1&b=2", "body": {"to": "ann", "amount": 10.5}}`,
		`{"url": "https://bank/pay?a=1&b=2", "body": {"to": "ann", "amount": 10, "card_token": "y"}}`,
		`{"url": "https://bank/pay?a=1&b=2", "method": "PUT", "body": {"to": "ann", "amount": 10}}`,
		`{"url": "https://bank/pay?a=1&b=3", "body": {"to": "ann", "amount": 10}}`,
		`{"url": "https://bank/pay?a=1&b=2&c=%zz", "body": {"to": "ann", "amount": 10}}`,
		`{"url": "https://bank/pay/2?a=1&b=2", "body": {"to": "ann", "amount": 10}}`,
		`{"url": "https://bank/pay?a=1&b=2", "form": {"to": "ann", "amount": 10}}`,
	} {
		require.NotEqual(t, base, content(other), other)
	}
	require.NotEqual(t, content(`{"body": {"n": 9007199254740993}}`), content(`{"body": {"n": 9007199254740992}}`))
	require.NotEqual(t, content(`{"form": {"n": [1, 2]}}`), content(`{"form": {"n": [2, 1]}}`))
	require.Equal(t, content(`{"form": {"n": 1, "api_key": "a"}}`), content(`{"form": {"n": ["1"], "api_key": "b"}}`))
	require.Equal(t, content(`{"body_file": "a.json"}`), content(`{"body_file": "b.json"}`))
}

// However a list changes from one retry to the next, the nth of some equal items keeps one key, which no other ever has.
func TestItemsKeepTheirKeysWhereverTheyStand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type work struct {
			item string
			nth  int
		}
		var used []model.UsedKey
		keyOf, workOf := map[work]string{}, map[string]work{}
		for seq, items := range rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching("[abc]"), 0, 5), 1, 6).Draw(t, "lists") {
			parts, seen := make([]Part, len(items)), map[string]int{}
			for i, item := range items {
				parts[i] = Part{model.Part{Step: "pay", Index: i, Item: item, State: model.Succeeded}, model.Fingerprint{Exact: item, Masked: "***"}}
			}
			keys, _ := Propose(used, parts, "run", "")
			for i, item := range items {
				w, key := work{item, seen[item]}, keys[i].Key
				if _, known := keyOf[w]; !known {
					require.NotContains(t, workOf, key)
					keyOf[w], workOf[key] = key, w
				}
				require.Equal(t, keyOf[w], key)
				seen[item]++
				parts[i].Idempotency = model.Idempotency{Key: key, Fixed: true}
			}
			used = Record(used, parts, int64(seq))
		}
	})
}

func TestAnItemWhoseSecretHasChangedKeepsItsKey(t *testing.T) {
	part := func(exact, secrets string) []Part {
		return []Part{{model.Part{RunID: "run", Item: `"***"`}, model.Fingerprint{Exact: exact, Masked: "***", Secrets: secrets}}}
	}
	used := Record(nil, part("old", "1"), 1)
	rotated, _ := Propose(used, part("new", "2"), "run", "")
	require.Equal(t, used[0].Key, rotated[0].Key)
	other, _ := Propose(used, part("new", "1"), "run", "")
	require.NotEqual(t, used[0].Key, other[0].Key)
}
