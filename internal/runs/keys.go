package runs

import (
	"context"
	"fmt"
	"strings"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/runs/idempotency"
	"github.com/rota/rota/internal/store"
)

// giveKey puts the idempotency key in a job, or what its worker needs to ask for it.
func (rt *runTx) giveKey(job *model.Job, part model.Part, input model.Value) error {
	var request sending
	if job.Handler == idempotency.HTTP {
		if plain := idempotency.ReadRequest(input.JSON); !plain.OwnKey {
			var secrets model.SecretRefs
			for _, hidden := range job.Secrets { // Any of them may be in a file.
				secrets = secrets.With(hidden.Secret)
			}
			masked := idempotency.ReadRequest(input.Shown())
			request = sending{Fingerprint: rt.fingerprint(plain.Content, masked.Content, secrets), renewable: true}
			if request.Headers = rt.Vault.Digest(masked.Headers); plain.BodyFile != "" {
				job.BodyFile = &model.BodyFile{Path: plain.BodyFile, Request: request.Fingerprint}
				return nil
			}
		}
	}
	answer, err := rt.keyFor(part, request)
	job.IdempotencyKey, job.KeyNote = answer.Key, answer.Note
	return err
}

// Key gives the idempotency key of an attempt whose body is a file. Asking twice does no harm.
func (s *Service) Key(ctx context.Context, request model.KeyRequest) (model.KeyAnswer, error) {
	return store.Get(ctx, s.Store, func(tx *store.Tx) (model.KeyAnswer, error) {
		rt, a, err := s.openAttempt(tx, request.Ticket)
		if err != nil {
			return model.KeyAnswer{}, err
		}
		if a.Phase != model.Claimed {
			return model.KeyAnswer{}, errStale
		}
		part, err := tx.Part(a.RunID, a.Step, a.Part)
		if err != nil {
			return model.KeyAnswer{}, err
		}
		whole := request.Request
		whole.Exact, whole.Masked = s.Vault.Digest(whole.Exact, request.Exact), s.Vault.Digest(whole.Masked, request.Masked)
		return rt.keyFor(part, sending{Fingerprint: whole, renewable: true})
	})
}

// A sending is what an attempt is about to do under its key. Of a script or a handler, nothing is known.
type sending struct {
	model.Fingerprint
	// renewable says that it gets a new key if it differs from what succeeded.
	renewable bool
}

func (rt *runTx) callRequest(dagName string, params model.Values) sending {
	content := func(params model.Outputs) string {
		return dagName + string(model.JSON(idempotency.WithoutCredentials(params.Params())))
	}
	return sending{Fingerprint: rt.fingerprint(content(params.Plain()), content(params.Shown()), params.Secrets())}
}

func (rt *runTx) fingerprint(plain, masked string, secrets model.SecretRefs) model.Fingerprint {
	var versions []string
	for _, secret := range secrets {
		versions = append(versions, fmt.Sprint(secret.Name, " ", secret.Version))
	}
	if rt.run.KeyRun != "" { // It does the work of that run, and a request that holds run.id is no other for that.
		plain, masked = strings.ReplaceAll(plain, rt.run.ID, rt.run.KeyRun), strings.ReplaceAll(masked, rt.run.ID, rt.run.KeyRun)
	}
	return model.Fingerprint{Exact: rt.Vault.Digest(plain), Masked: rt.Vault.Digest(masked), Secrets: rt.Vault.Digest(versions...)}
}

// keyFor stores the key and the request before anything is sent, since the attempt may be lost after that.
func (rt *runTx) keyFor(part model.Part, request sending) (model.KeyAnswer, error) {
	before := idempotency.Of(part)
	if before.Fixed && request.renewable && !before.Request.Same(request.Fingerprint) {
		if err := rt.unfixKey(&part, request.Fingerprint); err != nil {
			return model.KeyAnswer{}, err
		}
	}
	_, err := rt.fixKey(&part, request)
	if err == nil && part.Idempotency != before {
		err = rt.tx.SavePart(part)
	}
	return model.KeyAnswer{Key: part.Idempotency.Key, Note: idempotency.Note(part.Idempotency)}, err
}

// unfixKey has a request compared again with the one that succeeded, when it has changed since the attempt before,
// as a file may from one worker to the next.
func (rt *runTx) unfixKey(part *model.Part, request model.Fingerprint) error {
	switch key := part.Idempotency; key.Why {
	case model.KeySame:
		taken, _, err := rt.tx.UsedKey(part.RunID, part.Step, key.Key)
		if err != nil {
			return err
		}
		part.Idempotency, taken.Status = model.Idempotency{Key: key.Key}, model.KeyProposed
		return rt.tx.SaveUsedKeys(part.RunID, []model.UsedKey{taken})
	case model.KeyChanged: // The attempt before may have arrived, so only the very request that succeeded leaves its key.
		replaced, _, err := rt.tx.UsedKey(part.RunID, part.Step, key.Replaces)
		if err != nil || !replaced.Request().Same(request) {
			return err
		}
		left := model.UsedKey{Step: part.Step, Key: key.Key, Status: model.KeyFree, Replaces: key.Replaces}
		left.SetRequest(key.Request)
		part.Idempotency = model.Idempotency{Key: replaced.Key}
		return rt.tx.SaveUsedKeys(part.RunID, []model.UsedKey{left})
	}
	return nil
}

// fixKey settles a part's key at its first attempt of a generation. It returns the used key that it has taken, if any.
func (rt *runTx) fixKey(part *model.Part, request sending) (taken model.UsedKey, err error) {
	key := &part.Idempotency
	*key = idempotency.Of(*part)
	if key.Request = request.Fingerprint; key.Fixed {
		return taken, nil
	}
	key.Fixed = true
	own, hasOwn, err := rt.tx.UsedKey(part.RunID, part.Step, key.Key)
	if err != nil {
		return taken, err
	}
	mine := hasOwn && own.Status != model.KeyTaken
	found := mine && own.Request().Same(request.Fingerprint)
	if taken = own; !found && !request.IsZero() {
		if taken, found, err = rt.keyOfRequest(*part, request.Fingerprint); err != nil {
			return taken, err
		}
	}
	switch {
	case found:
	case !hasOwn:
		return model.UsedKey{}, nil
	case mine && (!request.renewable || !own.Succeeded || own.Request().IsZero()):
		taken = own
	default:
		return model.UsedKey{}, rt.changeKey(part)
	}
	key.Key, key.Replaces, key.Why, taken.Status = taken.Key, taken.Replaces, "", model.KeyTaken
	if request.renewable {
		key.Why = idempotency.WhyKept(taken, request.Fingerprint)
	}
	return taken, rt.tx.SaveUsedKeys(part.RunID, []model.UsedKey{taken})
}

// keyOfRequest finds the key under which another item sent the same request: the list may be of
// positions, or its items may hold something that is not sent, such as a token or a temporary path.
func (rt *runTx) keyOfRequest(part model.Part, request model.Fingerprint) (model.UsedKey, bool, error) {
	key, found, err := rt.tx.SpareKeyOfRequest(part.RunID, part.Step, request)
	if found || err != nil {
		return key, found, err
	}
	// Other headers are no obstacle, unless they may be all that told the items apart.
	keys, err := rt.tx.KeysOfRequest(part.RunID, part.Step, request, 2)
	if len(keys) != 1 || keys[0].Status != model.KeyFree {
		return key, false, err
	}
	return keys[0], true, nil
}

func (rt *runTx) changeKey(part *model.Part) (err error) {
	key := &part.Idempotency
	key.Replaces, key.Why = key.Key, model.KeyChanged
	for used := true; used && err == nil; {
		key.Key = idempotency.Next(key.Key)
		_, used, err = rt.tx.UsedKey(part.RunID, part.Step, key.Key)
	}
	return err
}
