package ops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

// covers reports whether the request holds all that a source has. That of a folder takes in the folders below it,
// but not the hidden ones, whose files are sent only when they are applied by themselves.
func covers(r protocol.ApplyRequest, from string) bool {
	return from != "" && slices.ContainsFunc(r.Sources, func(source string) bool {
		rest, below := strings.CutPrefix(from, source)
		return below && (rest == "" || strings.HasSuffix(source, "/") && !slices.ContainsFunc(strings.Split(rest, "/"), dag.Hidden))
	})
}

// sourceToRecord gives a single file no source. One that edits a definition in its place leaves it the source that it has.
func sourceToRecord(r protocol.ApplyRequest, file protocol.File, p proposal) string {
	switch {
	case covers(r, file.From):
		return file.From
	case file.From == "" || p.stored.File == p.File || file.From == p.row.AppliedFrom:
		return p.row.AppliedFrom
	}
	return ""
}

// toPrune lists the definitions that an apply is to delete. It refuses one that would leave any behind unasked.
func (o Ops) toPrune(r *store.Reader, request protocol.ApplyRequest, definitions []*dag.Definition) ([]model.Listing, error) {
	if request.Keep || len(request.Sources) == 0 {
		return nil, nil
	}
	listings, err := r.SourcedListings()
	changed := referencesTo(definitions)
	left := slices.DeleteFunc(listings, func(l model.Listing) bool {
		return changed[referenceOf(l)] || !covers(request, l.AppliedFrom) || !o.sees(dag.Kind(l.Kind), l.Groups)
	})
	if err != nil || len(left) == 0 {
		return nil, err
	}
	if !request.Prune {
		return nil, errLeftBehind(request.Sources, left)
	}
	for _, l := range left {
		changed[referenceOf(l)] = true
	}
	for _, l := range left {
		if err := o.Caller.May(roleToEdit(dag.Kind(l.Kind)), l.Groups); err != nil {
			return nil, err
		}
		if err := o.s.refuseIfUsed(r, referenceOf(l), changed); err != nil {
			return nil, err
		}
	}
	return left, nil
}

func errLeftBehind(sources []string, left []model.Listing) error {
	names := make([]string, len(left))
	for i, l := range left {
		names[i] = fmt.Sprintf("the %s %s", catalog.Noun(dag.Kind(l.Kind)), l.Name)
	}
	return model.Refuse(model.ErrConflict, "nothing was applied: the source %s no longer has %s, which would stay in force; give --prune to delete what is gone, or --keep to leave it",
		some(sources), firstOf(names, 100))
}
