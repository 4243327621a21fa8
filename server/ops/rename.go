package ops

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

var nameLine = regexp.MustCompile(`(?m)^name:.*\n?`)

// WithoutName returns a definition's text with no name key.
func WithoutName(text string) string { return nameLine.ReplaceAllString(text, "") }

// unclaimedDAGs lists the DAGs whose files are gone, by their text without the name, if any new DAG might be one of them.
func unclaimedDAGs(r *store.Reader, proposals []proposal, claims Claims) (map[string][]model.Listing, error) {
	if !slices.ContainsFunc(proposals, proposal.addsDAG) {
		return nil, nil
	}
	listings, err := r.FolderListings()
	byText := map[string][]model.Listing{}
	for _, l := range listings {
		if l.Kind != string(dag.KindDAG) || claims(l.File, referenceOf(l)) {
			continue
		}
		version, err := r.NumberedVersion(l.Kind, l.Name, l.Version)
		if err != nil {
			return nil, err
		}
		text := WithoutName(string(version.Source))
		byText[text] = append(byText[text], l)
	}
	return byText, err
}

func (p proposal) addsDAG() bool { return p.DAG != nil && !p.live() }

// mayBeRenamed is false for a DAG that is only back from an outage.
func (p proposal) mayBeRenamed() bool { return p.addsDAG() && !p.row.Awaited }

// holdRenames leaves out each new DAG that is an old one renamed, while another server's folder keeps the old one firing.
func holdRenames(proposals []proposal, unclaimed map[string][]model.Listing) (others []proposal, held dag.Faults) {
	for _, p := range proposals {
		if old := unclaimed[WithoutName(p.file.Source)]; p.mayBeRenamed() && len(old) > 0 {
			held = append(held, p.Fault("name", fmt.Sprintf("this is the DAG %q renamed, and takes its place once the folders of all servers agree", old[0].Name)))
		} else {
			others = append(others, p)
		}
	}
	return others, held
}

// dropReplaced stops the unclaimed DAGs in the transaction that adds new ones, so that no slot fires under both names.
// One that has only been renamed is not awaited: were it to return, it would catch up on work that has been done.
func (s *Service) dropReplaced(tx *store.Tx, proposals []proposal, unclaimed map[string][]model.Listing) error {
	renamed := map[string]bool{}
	for _, p := range proposals {
		if p.mayBeRenamed() {
			renamed[WithoutName(p.file.Source)] = true
		}
	}
	for text, listings := range unclaimed {
		for _, l := range listings {
			if _, err := s.dropUnlessUsed(tx, l); err != nil {
				return err
			}
			if !renamed[text] || len(listings) > 1 {
				continue
			}
			last, err := s.Catalog.Newest(tx.Reader, dag.KindDAG, l.Name)
			if err == nil {
				err = s.Scheduler.GiveUp(tx, last)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
