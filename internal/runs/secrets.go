package runs

import (
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
	"github.com/rota/rota/internal/store"
)

// Fill fills in a template that reads only secrets, for a group. A secret that the group cannot have is a refusal.
func (s *Service) Fill(r *store.Reader, template dag.Template, group string) (string, error) {
	secrets, err := s.secrets(r, dag.Secrets(template), group)
	if failure, ok := model.AsFailure(err); ok {
		return "", model.Refuse(model.ErrInvalid, "%s", failure.Reason)
	} else if err != nil {
		return "", err
	}
	return template.Text(dag.Scope{Secrets: secrets.Plain().Params()})
}

// secrets reads those that a step of a group names.
func (s *Service) secrets(r *store.Reader, names []string, group string) (model.Values, error) {
	values := model.Values{}
	for _, name := range names {
		secret, found, err := r.Secret(name)
		switch {
		case err != nil:
			return nil, err
		case !found && s.Alone:
			return nil, model.StepErrorf("there is no secret %s: set the variable %s", name, model.SecretVariable(name))
		case !found:
			return nil, model.StepErrorf("there is no secret %s: set it with `rota secret set %[1]s`", name)
		case !mayUse(group, secret.Groups):
			return nil, model.StepErrorf("the secret %s is only for the groups %s, not %s", name, strings.Join(secret.Groups, ", "), group)
		}
		if values[name], err = s.openSecret(secret); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func mayUse(group string, groups model.Names) bool {
	return len(groups) == 0 || slices.Contains(groups, group)
}

func (s *Service) openSecret(secret model.Secret) (model.Value, error) {
	plain, err := s.Vault.Open(model.SecretLabel(secret.Name), secret.Sealed)
	if err != nil {
		return model.Value{}, model.StepErrorf("the secret %s cannot be read: %w", secret.Name, err)
	}
	return model.Value{JSON: model.JSON(string(plain)), Secrets: model.SecretRefs{secret.Ref()}, Masked: model.JSON(mask.Stars)}, nil
}

// hidden checks that a group may be given some values, and lists what its worker then has to mask.
// named holds the secrets that the step names, which have been checked.
func (rt *runTx) hidden(given []model.Value, named model.Values, group string) ([]model.Hidden, error) {
	var hidden []model.Hidden
	for _, value := range given {
		if !value.Sealed() {
			continue
		}
		covered := mask.Covered(value)
		for _, ref := range value.Secrets {
			i := slices.IndexFunc(hidden, func(h model.Hidden) bool { return h.Secret.Name == ref.Name && h.Secret.Version == ref.Version })
			if i < 0 {
				h, err := rt.admit(ref, named, group)
				if err != nil {
					return nil, err
				}
				i, hidden = len(hidden), append(hidden, h)
			}
			hidden[i].Texts = append(hidden[i].Texts, covered...)
		}
	}
	for i, h := range hidden {
		slices.Sort(h.Texts)
		hidden[i].Texts = slices.Compact(h.Texts)
	}
	return hidden, nil
}

// admit goes by the groups that a secret has now or, if it has been deleted, by those that it had.
// The secret itself is masked too, since a step may decode a value that holds it in base64.
func (rt *runTx) admit(ref model.SecretRef, named model.Values, group string) (model.Hidden, error) {
	if value, checked := named[ref.Name]; checked {
		return model.Hidden{Secret: ref, Texts: []string{value.Text()}}, nil
	}
	secret, found, err := rt.tx.Secret(ref.Name)
	if found {
		ref.Groups = secret.Groups
	}
	switch {
	case err != nil:
		return model.Hidden{}, err
	case !mayUse(group, ref.Groups):
		return model.Hidden{}, model.StepErrorf("it would be given a value that holds the secret %s, or was computed from one that does, and that secret is only for the groups %s, not %s",
			ref.Name, strings.Join(ref.Groups, ", "), group)
	case !found || secret.Ref().Version != ref.Version:
		return model.Hidden{Secret: ref}, nil
	}
	value, err := rt.openSecret(secret)
	return model.Hidden{Secret: ref, Texts: []string{value.Text()}}, err
}
