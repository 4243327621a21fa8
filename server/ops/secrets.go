package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

// SetSecret adds or replaces a secret. No operation reads one back.
func (o Ops) SetSecret(ctx context.Context, name string, request protocol.SecretRequest) error {
	if err := o.Caller.Has(model.RoleAdmin); err != nil {
		return err
	}
	if err := validNames(append([]string{name}, request.Groups...)); err != nil {
		return err
	}
	if request.Value == "" || len(request.Value) > protocol.MaxSecret || strings.ContainsRune(request.Value, 0) {
		return model.Refuse(model.ErrInvalid, "a secret is text of 1 byte to %d KiB, with no NUL", protocol.MaxSecret>>10)
	}
	return o.s.Store.Update(ctx, func(tx *store.Tx) error {
		secret, found, err := tx.Secret(name)
		if err == nil && found {
			err = o.Caller.May(model.RoleAdmin, secret.Groups)
		}
		if len(request.Groups) > 0 {
			secret.Groups = request.Groups
		}
		if err = cmp.Or(err, o.Caller.May(model.RoleAdmin, secret.Groups)); err != nil {
			return err
		}
		secret.Name, secret.UpdatedAt = name, model.At(tx.Now)
		secret.Sealed = o.s.Vault.Seal(model.SecretLabel(name), []byte(request.Value))
		if err := tx.SaveSecret(secret); err != nil {
			return err
		}
		return o.audit(tx, "set secret", name, protocol.DescribeGroups(secret.Groups))
	})
}

// Secrets lists the names of the secrets that the caller could put in a DAG.
func (o Ops) Secrets(ctx context.Context) ([]model.Secret, error) {
	if err := o.Caller.Has(model.RoleEditor); err != nil {
		return nil, err
	}
	secrets, err := o.s.Store.Read(ctx).Secrets()
	ours := func(group string) bool { return slices.Contains(o.Caller.Groups, group) }
	return slices.DeleteFunc(secrets, func(s model.Secret) bool { return o.Caller.Limited() && !slices.ContainsFunc(s.Groups, ours) }), err
}

// DeleteSecret removes a secret. Steps that name it fail from then on.
func (o Ops) DeleteSecret(ctx context.Context, name string) error {
	return o.s.Store.Update(ctx, func(tx *store.Tx) error {
		secret, found, err := tx.Secret(name)
		if err = cmp.Or(err, o.Caller.May(model.RoleAdmin, secret.Groups)); err != nil {
			return err
		}
		if !found {
			return model.Refuse(model.ErrNotFound, "there is no secret %q", name)
		}
		if err := tx.DeleteSecret(name); err != nil {
			return err
		}
		return o.audit(tx, "deleted secret", name, "")
	})
}

func validNames(names []string) error {
	for _, name := range names {
		if err := dag.ValidName(name); err != nil {
			return model.Refuse(model.ErrInvalid, "%v", err)
		}
	}
	return nil
}
