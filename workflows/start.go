package workflows

import (
	"fmt"

	sdk "go.temporal.io/sdk/temporal"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/text/excerpt"
)

// The search attributes by which the Web UI filters runs.
const (
	DAGKeyword    = "RotaDAG"
	DateKeyword   = "RotaDate"
	CauseKeyword  = "RotaCause"
	ParentKeyword = "RotaParent"
)

// Keywords lists them all.
var Keywords = []string{DAGKeyword, DateKeyword, CauseKeyword, ParentKeyword}

// Start describes the workflow of a run, for a client or a parent to start.
type Start struct {
	DAG   string `json:"dag"`
	Input Input  `json:"input"`
	// Details is Markdown for the top of its page.
	Details string `json:"details"`
}

func (s Start) summary() string {
	return excerpt.Of(fmt.Sprintf("%s for %s", code(s.DAG), model.Stamp(s.Input.Slot)), maxSummary)
}

func (s Start) searchAttributes() sdk.SearchAttributes {
	var set []sdk.SearchAttributeUpdate
	for i, value := range []string{s.DAG, s.Input.Date, string(s.Input.Cause), s.Input.Parent} {
		if value != "" {
			set = append(set, sdk.NewSearchAttributeKeyKeyword(Keywords[i]).ValueSet(value))
		}
	}
	return sdk.NewSearchAttributes(set...)
}
