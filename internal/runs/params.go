package runs

import (
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
)

// paramsFor evaluates the parameters of a call or a child, which stand under a key.
func (s *runScope) paramsFor(spec *dag.Spec, key string, templates map[string]dag.Template) (model.Values, error) {
	given, err := s.texts(key, templates)
	if err != nil {
		return nil, err
	}
	params, err := resolveParams(spec, given)
	if err != nil {
		return nil, model.StepErrorf("%s: %w", key, err)
	}
	return params, nil
}

// resolveParams is dag.Spec.ResolveParams for values that may be sealed.
func resolveParams(spec *dag.Spec, given model.Values) (model.Values, error) {
	plain := given.Plain().Params()
	resolved, err := spec.ResolveParams(plain)
	if err != nil {
		_, probeErr := spec.ResolveParams(given.Shown().Params())
		return nil, shownError(err, probeErr, given.Secrets())
	}
	params := model.Params(resolved).Outputs().Values()
	for name, value := range given {
		if !value.Sealed() {
			continue
		}
		if resolved[name] != plain[name] { // A list has become JSON, and so may its masked form.
			plain[name] = value.ShownText()
			probe, _ := spec.ResolveParams(plain)
			plain[name] = value.Text()
			value.JSON = params[name].JSON
			value.Masked = mask.Computed(value.JSON, model.JSON(probe[name]))
		}
		if declares(spec, name, resolved[name]) {
			value.Masked = value.JSON
		}
		params[name] = value
	}
	return params, nil
}

// declares reports whether a DAG's own file gives a parameter that value. It is then no secret, and
// left unmasked it is not taken for an override.
func declares(spec *dag.Spec, name, value string) bool {
	usual := spec.Params[name].Default
	return usual != nil && *usual == value || slices.ContainsFunc(spec.Schedule, func(t dag.Trigger) bool { return t.Params[name] == value })
}
