package runs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
)

// value evaluates a template or a tree, which stands under a key. The result is sealed if one of
// its expressions reads a sealed value, and no error gives such a value away.
func (s *runScope) value(key string, evaluate func(dag.Scope) (json.RawMessage, error)) (model.Value, error) {
	own := *s // It may go on after the transaction has given up.
	own.computed = nil
	e, err := s.rt.evaluate(evaluationKey{s.rt.run.Ref(), s.subject, key}, func(e *evaluation) {
		e.value, e.err = own.evaluateBoth(key, evaluate)
		e.computed = own.computed
	})
	if err != nil {
		return model.Value{}, err
	}
	s.computed = append(s.computed, e.computed...)
	return e.value, e.err
}

// evaluateBoth gives the true form of a value and, if it is sealed, the masked.
func (s *runScope) evaluateBoth(key string, evaluate func(dag.Scope) (json.RawMessage, error)) (value model.Value, err error) {
	plain, masked := s.Scope, s.Scope
	if s.anySealed {
		plain.Evaluate = func(e dag.Expression) (json.RawMessage, error) {
			result, err := s.expression(e)
			if value.Secrets = value.Secrets.With(result.Secrets...); result.Sealed() {
				s.computed = append(s.computed, result)
			}
			return result.JSON, err
		}
		masked.Evaluate = func(e dag.Expression) (json.RawMessage, error) {
			result, err := s.expression(e)
			return result.Shown(), err
		}
	}
	if value.JSON, err = evaluate(plain); value.Sealed() {
		var probeErr error
		if value.Masked, probeErr = evaluate(masked); err != nil {
			err = cmp.Or(probeErr, errUnshown(value.Secrets))
		} else if probeErr != nil {
			value.Masked = mask.Computed(value.JSON, nil)
		}
	}
	if err != nil {
		return model.Value{}, model.StepErrorf("%s: %w", key, err)
	}
	return value, nil
}

func (s *runScope) text(key string, template dag.Template) (model.Value, error) {
	return s.value(key, func(scope dag.Scope) (json.RawMessage, error) {
		text, err := template.Text(scope)
		return model.JSON(text), err
	})
}

func (s *runScope) texts(key string, templates map[string]dag.Template) (_ model.Values, err error) {
	values := make(model.Values, len(templates))
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		if values[name], err = s.text(key+"."+name, templates[name]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (s *runScope) holds(condition dag.Template) (bool, error) {
	value, err := s.value("if", func(scope dag.Scope) (json.RawMessage, error) {
		holds, err := condition.Holds(scope)
		return fmt.Append(nil, holds), err
	})
	return value.Text() == "true", err
}

// expression learns what may be shown of a result by evaluating it again, on what may be shown of its inputs.
func (s *runScope) expression(e dag.Expression) (result model.Value, err error) {
	m := masking{Scope: s.Scope, paths: e.Paths()}
	m.apply(s)
	result.JSON, err = e.Value(s.Scope)
	if len(m.secrets) == 0 && err == nil {
		return result, nil
	}
	probe, probeErr := e.Value(m.Scope)
	if err != nil {
		return model.Value{}, shownError(err, probeErr, m.secrets)
	}
	result.Secrets, result.Masked = m.secrets, mask.Computed(result.JSON, probe)
	return result, nil
}

// shownError gives the error that the masked values met, if that is the one that the true values met.
func shownError(err, probeErr error, secrets model.SecretRefs) error {
	if len(secrets) == 0 { // It can still suggest a name that holds a secret.
		return cmp.Or(probeErr, err)
	}
	if probeErr != nil && mask.Fits(err.Error(), probeErr.Error()) {
		return probeErr
	}
	return errUnshown(secrets)
}

func errUnshown(secrets model.SecretRefs) error {
	var names []string
	for _, secret := range secrets {
		names = append(names, secret.Name)
	}
	return fmt.Errorf("it fails on a sealed value, and to say how could give away the secret %s", strings.Join(slices.Compact(names), " or "))
}

// A masking makes the scope in which one expression sees only what may be shown, and finds the secrets of what it reads.
type masking struct {
	dag.Scope
	paths   []dag.Path
	secrets model.SecretRefs
}

func (m *masking) apply(s *runScope) {
	if names := m.reads("params"); names != nil && s.params != nil {
		m.Params = m.mask(s.params, names).Params()
	}
	if names := m.reads("secrets"); names != nil {
		m.Secrets = m.mask(s.secrets, names).Params()
	}
	if names := m.reads("run", "last_outputs"); names != nil && s.lastOutputs != nil {
		m.Run.LastOutputs = m.mask(s.lastOutputs, names)
	}
	if m.reads("item") != nil {
		m.Item, m.secrets = s.item.Shown(), m.secrets.With(s.item.Secrets...)
	}
	m.Steps = maps.Clone(m.Steps)
	for step, parts := range s.sealedParts {
		names, result := m.reads("steps", step, "outputs"), m.Steps[step]
		if names == nil {
			continue
		}
		if result.Parts == nil {
			result.Outputs = m.mask(parts[0], names)
		} else {
			shown := slices.Clone(result.Parts.Outputs)
			for i, outputs := range parts {
				shown[i] = m.mask(outputs, names)
			}
			result.Parts = dag.NewParts(shown)
		}
		m.Steps[step] = result
	}
}

// reads lists the names that the expression reads below a path. An empty name stands for all of them.
func (m *masking) reads(root string, keys ...string) (names []string) {
	for _, path := range m.paths {
		if n := min(len(keys), len(path.Keys)); path.Root == root && slices.Equal(path.Keys[:n], keys[:n]) {
			names = append(names, path.Key(len(keys)))
		}
	}
	return names
}

func (m *masking) mask(values model.Values, names []string) model.Outputs {
	shown := values.Shown()
	for _, name := range names {
		if name == "" {
			m.secrets = m.secrets.With(values.Secrets()...)
		} else if value, has := values[name]; has { // A name that is written in the DAG's file is no secret.
			shown[name], m.secrets = value.Shown(), m.secrets.With(value.Secrets...)
		}
	}
	return shown
}
