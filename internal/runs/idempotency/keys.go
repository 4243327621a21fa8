// Package idempotency decides which key a step or an item has when it is run again.
//
// A receiver drops what comes under a key that it has seen. So the same work must keep its key,
// wherever it now stands in a list, and a request that was corrected after it succeeded must not.
package idempotency

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/rota/rota/internal/model"
)

// First is the key of a part that takes over none. Stored runs rely on it: with no salt, it must never change.
func First(run, salt string, part model.Part) string {
	return hash(fmt.Sprintf("%s/%s/%d/%d/%q/%s%s", run, part.Step, part.Index, part.ShardTotal, part.ShardParam, part.Item, salt))
}

// Next is the key that follows another.
func Next(key string) string { return hash("after " + key) }

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Of gives a part's key, which is stored only where it may be other than the first.
func Of(part model.Part) model.Idempotency {
	if part.Idempotency.Key == "" {
		return model.Idempotency{Key: First(part.RunID, "", part), Fixed: true}
	}
	return part.Idempotency
}

// Part is a part with the fingerprint of its item or shard.
type Part struct {
	model.Part
	Subject model.Fingerprint
}

// Record adds the keys of a step's parts to those that it used before, and frees them all.
func Record(used []model.UsedKey, parts []Part, seq int64) []model.UsedKey {
	byKey := make(map[string]model.UsedKey, len(used)+len(parts))
	for _, key := range used {
		if key.Status != model.KeyRetired {
			key.Status = model.KeyFree
		}
		byKey[key.Key] = key
	}
	for _, part := range parts { // First, so that a key that another part has taken is freed again below.
		if replaced, known := byKey[part.Idempotency.Replaces]; known && part.State == model.Succeeded {
			replaced.Status = model.KeyRetired
			byKey[replaced.Key] = replaced
		}
	}
	for _, part := range parts {
		had := Of(part.Part)
		if !had.Fixed {
			continue
		}
		key, succeeded := byKey[had.Key], part.State == model.Succeeded
		if succeeded || !key.Succeeded {
			key.SetRequest(had.Request)
		}
		key.Step, key.Key, key.Status, key.Succeeded = part.Step, had.Key, model.KeyFree, key.Succeeded || succeeded
		key.Seq, key.Part, key.Subject, key.Replaces, key.Called = seq, part.Index, part.Subject, had.Replaces, cmp.Or(part.Called, key.Called)
		byKey[had.Key] = key
	}
	return slices.SortedFunc(maps.Values(byKey), newestFirst)
}

func newestFirst(a, b model.UsedKey) int {
	return cmp.Or(cmp.Compare(b.Seq, a.Seq), cmp.Compare(a.Part, b.Part), cmp.Compare(a.Key, b.Key))
}

// Resume marks the recorded keys of a step that keeps its parts, and unfixes those of the parts that are to run again.
func Resume(used []model.UsedKey, parts []model.Part) {
	statuses := map[string]model.KeyStatus{}
	for i, part := range parts {
		had := Of(part)
		if part.State == model.Succeeded {
			statuses[had.Key] = model.KeyTaken
			continue
		}
		if statuses[had.Key] = cmp.Or(statuses[had.Key], model.KeyProposed); had.Fixed {
			parts[i].Idempotency = model.Idempotency{Key: had.Key}
		}
	}
	for i, key := range used {
		used[i].Status = cmp.Or(statuses[key.Key], key.Status)
	}
}

// Propose gives each part of a step that has been split anew the key that the same item or shard had, wherever that stood.
// Equal items get theirs in order. It returns the used keys that it has proposed.
func Propose(used []model.UsedKey, parts []Part, run, salt string) (keys []model.Idempotency, proposed []model.UsedKey) {
	known, byExact, byMasked := map[string]bool{}, map[string][]*model.UsedKey{}, map[string][]*model.UsedKey{}
	for _, key := range slices.SortedFunc(slices.Values(used), newestFirst) {
		if known[key.Key] = true; key.Status == model.KeyFree {
			byExact[key.Subject.Exact] = append(byExact[key.Subject.Exact], &key)
			byMasked[key.Subject.Masked] = append(byMasked[key.Subject.Masked], &key)
		}
	}
	keys = make([]model.Idempotency, len(parts))
	match := func(lines map[string][]*model.UsedKey, digest func(model.Fingerprint) string) {
		for i, part := range parts {
			line := lines[digest(part.Subject)]
			for len(line) > 0 && line[0].Status != model.KeyFree {
				line = line[1:]
			}
			if lines[digest(part.Subject)] = line; keys[i].Key == "" && len(line) > 0 && line[0].Subject.Same(part.Subject) {
				keys[i].Key, line[0].Status = line[0].Key, model.KeyProposed
				proposed = append(proposed, *line[0])
			}
		}
	}
	match(byExact, func(f model.Fingerprint) string { return f.Exact })
	match(byMasked, func(f model.Fingerprint) string { return f.Masked })

	for i, part := range parts {
		if keys[i].Key != "" {
			continue
		}
		for keys[i].Key = First(run, salt, part.Part); known[keys[i].Key]; {
			keys[i].Key = Next(keys[i].Key)
		}
		if len(used) > 0 {
			keys[i].Why = model.KeyNewItem
		} else if salt != "" {
			keys[i].Why = model.KeyRenewed
		}
	}
	return keys, proposed
}

// WhyKept says what there is to say of a request that is sent under a used key.
func WhyKept(used model.UsedKey, request model.Fingerprint) model.KeyWhy {
	same, known := used.Request().Same(request), !used.Request().IsZero()
	switch {
	case used.Succeeded && same:
		return model.KeySame
	case used.Succeeded:
		return model.KeyUnknown
	case known && !same:
		return model.KeyInDoubt
	}
	return ""
}

// Note is what an attempt's log says of its key, if anything.
func Note(key model.Idempotency) string {
	const hint = " `rota retry --new-keys` would give it another"
	switch key.Why {
	case model.KeySame:
		return "its idempotency key is kept: this method, URL and body have succeeded under it, so the receiver may drop the request." + hint
	case model.KeyUnknown:
		return "its idempotency key is kept: it has succeeded, and there is no record of that request to compare this one with, so the receiver may drop it." + hint
	case model.KeyInDoubt:
		return "its idempotency key is kept, though the request has changed: the one that failed may have arrived, and the receiver then drops this one." + hint
	case model.KeyChanged:
		return "its idempotency key has changed to " + key.Key + ": the method, URL or body is not the one that succeeded"
	case model.KeyNewItem:
		return "it has a new idempotency key, " + key.Key + ": the step had no such item or shard before"
	case model.KeyRenewed:
		return "its idempotency key has changed to " + key.Key + ", as a retry asked with --new-keys"
	}
	return ""
}
