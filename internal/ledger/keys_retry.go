package ledger

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rota/rota/internal/idempotency"
	"github.com/rota/rota/internal/model"
)

// releaseKeys records the keys of a step whose parts are about to be forgotten, or forgets them too.
func (b *book) releaseKeys(step string, newKeys bool) error {
	if newKeys {
		return b.tx.ForgetUsedKeys(b.run.ID, step)
	}
	used, err := b.keysOfStep(b.run.ID, step)
	if err != nil {
		return err
	}
	return b.tx.SaveUsedKeys(b.run.ID, used)
}

// resumeKeys readies the keys of the parts that did not succeed, in a step that keeps the rest.
func (b *book) resumeKeys(step string, parts []model.Part, newKeys bool) error {
	if newKeys {
		for i, part := range parts {
			if part.State != model.Succeeded {
				parts[i].Idempotency = model.Idempotency{Key: idempotency.First(b.run.ID, b.run.KeySalt, part), Why: model.KeyRenewed}
			}
		}
		return b.tx.ForgetUsedKeys(b.run.ID, step)
	}
	used, err := b.keysOfStep(b.run.ID, step)
	if err != nil {
		return err
	}
	idempotency.Resume(used, parts)
	return b.tx.SaveUsedKeys(b.run.ID, used)
}

// keysOfStep gives all the keys that a step has had so far.
func (b *book) keysOfStep(run, step string) ([]model.UsedKey, error) {
	used, err := b.tx.UsedKeys(run, step)
	if err != nil {
		return nil, err
	}
	parts, err := b.tx.Parts(run, step)
	if err != nil {
		return nil, err
	}
	described, err := b.withSubjects(parts)
	return idempotency.Record(used, described, b.tx.NewID()), err
}

// proposeKeys gives the parts of a step that has just been split the keys that they had before, if it ran before.
func (b *book) proposeKeys(step string, parts []model.Part) error {
	if b.run.Generation == 1 && b.run.KeyRun+b.run.KeySalt == "" {
		return nil
	}
	used, err := b.tx.UsedKeys(b.run.ID, step)
	if err != nil {
		return err
	}
	described, err := b.withSubjects(parts)
	if err != nil {
		return err
	}
	keys, proposed := idempotency.Propose(used, described, cmp.Or(b.run.KeyRun, b.run.ID), b.run.KeySalt)
	for i, key := range keys {
		parts[i].Idempotency = key
	}
	return b.tx.SaveUsedKeys(b.run.ID, proposed)
}

func (b *book) withSubjects(parts []model.Part) ([]idempotency.Part, error) {
	described := make([]idempotency.Part, len(parts))
	for i, part := range parts {
		item, err := b.itemOf(part)
		if err != nil {
			return nil, err
		}
		shard := fmt.Sprintf("%d/%d/%q/", part.ShardIndex, part.ShardTotal, part.ShardParam)
		subject := b.fingerprint(shard+idempotency.Canonical(item.JSON), shard+idempotency.Canonical(item.Shown()), item.Secrets)
		described[i] = idempotency.Part{Part: part, Subject: subject}
	}
	return described, nil
}

// inheritKeys has a called run take over the keys of the one that it replaces, and returns those to store for it.
func (b *book) inheritKeys(run *model.Run, dagName, replacedID string) (keys []model.UsedKey, err error) {
	replaced, err := b.tx.Run(replacedID)
	if errors.Is(err, model.ErrNotFound) { // Retention has left only its ID, from which its first keys follow.
		run.KeyRun = replacedID
		return nil, nil
	} else if err != nil || replaced.DAG != dagName {
		return nil, err
	}
	run.KeyRun, run.KeySalt = cmp.Or(replaced.KeyRun, replaced.ID), replaced.KeySalt
	steps, err := b.tx.StepsWithKeys(replacedID)
	for i := 0; i < len(steps) && err == nil; i++ {
		var used []model.UsedKey
		used, err = b.keysOfStep(replacedID, steps[i])
		keys = append(keys, used...)
	}
	return keys, err
}
