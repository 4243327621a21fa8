package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

var errStale = model.Refuse(model.ErrConflict, "the attempt has ended, or has gone to another worker")

// openAttempt refuses a ticket that is not for the attempt's current placement.
func (l *Ledger) openAttempt(tx *store.Tx, ticket model.Ticket) (*book, model.Attempt, error) {
	a, err := tx.Attempt(ticket.Attempt)
	if err != nil {
		return nil, a, err
	}
	if model.IsExecutor(a.Worker) {
		return nil, a, errStale
	}
	if a.Group != ticket.Group || a.Worker != ticket.Worker || a.Placement != ticket.Placement || a.Nonce != "" && a.Nonce != ticket.Nonce {
		return nil, a, errStale
	}
	b, err := l.open(tx, a.RunID)
	return b, a, err
}

// Begin gives a worker the right to run an attempt, and all that it needs to. Of all the deliveries
// of a task, only one gets it; that one may ask again if the answer was lost.
func (l *Ledger) Begin(ctx context.Context, ticket model.Ticket) (model.Job, error) {
	var failed error
	job, err := store.Get(ctx, l.Store, func(tx *store.Tx) (model.Job, error) {
		b, a, err := l.openAttempt(tx, ticket)
		if err != nil {
			return model.Job{}, err
		}
		if a.Orphaned || a.Phase != model.Claimed && (a.Phase != model.Placed || b.stopping()) {
			return model.Job{}, errStale
		}
		job, err := b.job(&a)
		if failure, ok := asFailure(err); ok {
			failed = model.Refuse(model.ErrInvalid, "the step's input could not be made")
			return model.Job{}, b.endAttempt(&a, failure, nil)
		}
		if err != nil {
			return job, err
		}
		job.Term = l.leastTerm(a.Group)
		l.noteCall(a.Group, a.Worker, true)
		if a.DueAt = model.At(tx.Now.Add(job.Term)); a.Phase == model.Claimed {
			return job, tx.SaveAttempt(a)
		}
		a.Phase, a.State, a.Reason, a.Nonce, a.StartedAt = model.Claimed, model.Running, "on worker "+a.Worker, ticket.Nonce, b.now()
		return job, cmp.Or(tx.SaveAttempt(a), note(tx, a))
	})
	return job, cmp.Or(err, failed)
}

func (b *book) job(a *model.Attempt) (model.Job, error) {
	step := b.spec.Step(a.Step)
	reads := step.Reads()
	scope, part, err := b.attemptScope(reads, a)
	if err == nil {
		scope.Secrets, err = b.secrets(b.tx.Reader, reads.Secrets, a.Group)
	}
	if err != nil {
		return model.Job{}, err
	}
	run := b.run
	job := model.Job{
		DAG: run.DAG, RunID: run.ID, Step: a.Step, Attempt: a.Number, IdempotencyKey: idempotencyKey(part),
		ScheduledAt: run.ScheduledAt.Time, Date: run.Date, IntervalStart: run.IntervalStart.Time, IntervalEnd: run.IntervalEnd.Time,
		Params: run.Params, Item: scope.Item, ShardIndex: part.ShardIndex, ShardTotal: part.ShardTotal, ShardParam: part.ShardParam,
		Handler: a.Handler, Timeout: step.Timeout.Std(), Secrets: slices.Collect(maps.Values(scope.Secrets)),
	}
	if a.Group == dag.LocalGroup {
		job.Folder = b.version.Dir()
	}
	if job.Move, err = b.move(step, a); err != nil {
		return job, err
	}
	if job.Env, err = texts("env", step.Env, scope); err != nil {
		return job, err
	}
	if job.Dir, err = text("dir", step.Dir, scope); err != nil {
		return job, err
	}
	if len(part.Checkpoint) > 0 {
		if job.Checkpoint, err = b.Vault.Open(job.IdempotencyKey, part.Checkpoint); err != nil {
			return job, mistakef("the checkpoint cannot be read: %w", err)
		}
	}
	if step.Kind() == dag.StepRun {
		job.Input, err = json.Marshal(model.Script{Text: step.Run, Shell: step.Shell})
	} else if job.Input, err = step.With.Value(scope); err != nil {
		err = mistakef("with: %w", err)
	}
	return job, err
}

// Fill fills in a template that reads only secrets, for a group. A secret that the group cannot have is a refusal.
func (l *Ledger) Fill(r *store.Reader, template dag.Template, group string) (string, error) {
	secrets, err := l.secrets(r, dag.Secrets(template), group)
	if failure, ok := asFailure(err); ok {
		return "", model.Refuse(model.ErrInvalid, "%s", failure.Reason)
	} else if err != nil {
		return "", err
	}
	return template.Text(dag.Scope{Secrets: secrets})
}

func (l *Ledger) secrets(r *store.Reader, names []string, group string) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range names {
		secret, found, err := r.Secret(name)
		switch {
		case err != nil:
			return nil, err
		case !found && l.Alone:
			return nil, mistakef("there is no secret %s: set the variable %s", name, model.SecretVariable(name))
		case !found:
			return nil, mistakef("there is no secret %s: set it with `rota secret set %[1]s`", name)
		}
		if len(secret.Groups) > 0 && !slices.Contains(secret.Groups, group) {
			return nil, mistakef("the secret %s is only for the groups %s, not %s", name, strings.Join(secret.Groups, ", "), group)
		}
		value, err := l.Vault.Open(model.SecretLabel(name), secret.Sealed)
		if err != nil {
			return nil, mistakef("the secret %s cannot be read: %w", name, err)
		}
		values[name] = string(value)
	}
	return values, nil
}

// idempotencyKey takes in what the part is about, because `rota retry --from` may split a step anew.
func idempotencyKey(part model.Part) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d/%d/%q/%s", part.RunID, part.Step, part.Index, part.ShardTotal, part.ShardParam, part.Item))
	return hex.EncodeToString(sum[:16])
}
