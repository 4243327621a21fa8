package runs

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/runs/idempotency"
)

// releaseKeys records the keys of a step whose parts are about to be forgotten, or forgets them too.
func (rt *runTx) releaseKeys(step string, newKeys bool) error {
	if newKeys {
		return rt.tx.ForgetUsedKeys(rt.run.ID, step)
	}
	used, err := rt.keysOfStep(rt.run.ID, step)
	if err != nil {
		return err
	}
	return rt.tx.SaveUsedKeys(rt.run.ID, used)
}

// resumeKeys readies the keys of the parts that did not succeed, in a step that keeps the rest.
func (rt *runTx) resumeKeys(step string, parts []model.Part, newKeys bool) error {
	if newKeys {
		for i, part := range parts {
			if part.State != model.Succeeded {
				parts[i].Idempotency = model.Idempotency{Key: idempotency.First(rt.run.ID, rt.run.KeySalt, part), Why: model.KeyRenewed}
			}
		}
		return rt.tx.ForgetUsedKeys(rt.run.ID, step)
	}
	used, err := rt.keysOfStep(rt.run.ID, step)
	if err != nil {
		return err
	}
	idempotency.Resume(used, parts)
	return rt.tx.SaveUsedKeys(rt.run.ID, used)
}

// keysOfStep gives all the keys that a step has had so far.
func (rt *runTx) keysOfStep(run, step string) ([]model.UsedKey, error) {
	used, err := rt.tx.UsedKeys(run, step)
	if err != nil {
		return nil, err
	}
	parts, err := rt.tx.PartsToRetry(run, step)
	if err != nil {
		return nil, err
	}
	described, err := rt.withSubjects(parts)
	return idempotency.Record(used, described, rt.tx.NewID()), err
}

// proposeKeys gives the parts of a step that has just been split the keys that they had before, if it ran before.
func (rt *runTx) proposeKeys(step string, parts []model.Part) error {
	if rt.run.Generation == 1 && rt.run.KeyRun+rt.run.KeySalt == "" {
		return nil
	}
	used, err := rt.tx.UsedKeys(rt.run.ID, step)
	if err != nil {
		return err
	}
	described, err := rt.withSubjects(parts)
	if err != nil {
		return err
	}
	keys, proposed := idempotency.Propose(used, described, cmp.Or(rt.run.KeyRun, rt.run.ID), rt.run.KeySalt)
	for i, key := range keys {
		parts[i].Idempotency = key
	}
	return rt.tx.SaveUsedKeys(rt.run.ID, proposed)
}

func (rt *runTx) withSubjects(parts []model.Part) ([]idempotency.Part, error) {
	described := make([]idempotency.Part, len(parts))
	for i, part := range parts {
		item, err := rt.itemOf(part)
		if err != nil {
			return nil, err
		}
		shard := fmt.Sprintf("%d/%d/%q/", part.ShardIndex, part.ShardTotal, part.ShardParam)
		subject := rt.fingerprint(shard+idempotency.Canonical(item.JSON), shard+idempotency.Canonical(item.Shown()), item.Secrets)
		described[i] = idempotency.Part{Part: part, Subject: subject}
	}
	return described, nil
}

// inheritKeys has a called run take over the keys of the one that it replaces, and returns those to store for it.
func (rt *runTx) inheritKeys(run *model.Run, dagName, replacedID string) (keys []model.UsedKey, err error) {
	replaced, err := rt.tx.Run(replacedID)
	if errors.Is(err, model.ErrNotFound) { // Retention has left only its ID, from which its first keys follow.
		run.KeyRun = replacedID
		return nil, nil
	} else if err != nil || replaced.DAG != dagName {
		return nil, err
	}
	run.KeyRun, run.KeySalt = cmp.Or(replaced.KeyRun, replaced.ID), replaced.KeySalt
	steps, err := rt.tx.StepsWithKeys(replacedID)
	for i := 0; i < len(steps) && err == nil; i++ {
		var used []model.UsedKey
		used, err = rt.keysOfStep(replacedID, steps[i])
		keys = append(keys, used...)
	}
	return keys, err
}
