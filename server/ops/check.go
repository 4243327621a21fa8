package ops

import (
	"cmp"
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

func referenceTo(definition *dag.Definition) dag.Reference {
	return dag.Reference{Kind: definition.Kind, Name: definition.Name}
}

func referenceOf(l model.Listing) dag.Reference {
	return dag.Reference{Kind: dag.Kind(l.Kind), Name: l.Name}
}

// groupsOf gives the groups that a definition belongs to: for a DAG, those that its steps run on.
func groupsOf(definition *dag.Definition) (groups model.Names) {
	if definition.Kind == dag.KindGroup {
		return model.Names{definition.Name}
	}
	if definition.DAG == nil {
		return nil
	}
	for _, step := range definition.DAG.Steps {
		if step.Group != "" && !slices.Contains(groups, step.Group) {
			groups = append(groups, step.Group)
		}
	}
	if len(groups) == 0 {
		return model.Names{cmp.Or(definition.DAG.Defaults.Group, dag.LocalGroup)}
	}
	slices.Sort(groups)
	return groups
}

func mentionsOf(definition *dag.Definition) (mentions []model.Mention) {
	for _, reference := range definition.References() {
		mentions = append(mentions, model.Mention{Kind: string(reference.Kind), Name: reference.Name})
	}
	events := definition.DAG.EventNames()
	for _, step := range definition.DAG.Steps {
		if step.Wait != nil && step.Wait.Event != "" {
			events = append(events, step.Wait.Event)
		}
	}
	for _, event := range events {
		mentions = append(mentions, model.Mention{Kind: model.EventKind, Name: event})
	}
	return mentions
}
