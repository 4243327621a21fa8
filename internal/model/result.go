package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/rota/rota/internal/text/excerpt"
)

// Result is the copy of an outcome that goes into Temporal's history. All in it is masked, and cut short.
type Result struct {
	State   State    `json:"state"`
	Reason  string   `json:"reason,omitempty"`
	Final   bool     `json:"final,omitempty"`
	Outputs Outputs  `json:"outputs,omitempty"`
	Log     []string `json:"last_lines_of_log,omitempty"`
}

// MaxPreview is the most bytes of parameters or outputs that a history gets, and MaxPartPreview that for one shard or item.
const MaxPreview, MaxPartPreview = 2 << 10, 256

// Preview gives as much of the outputs as fits in some bytes of JSON. A value that is cut becomes text.
func (o Outputs) Preview(limit int) Outputs {
	const punctuation, leastShare, room = 2, 48, 24 // room is for the count of those that are left out.
	if len(o) == 0 {
		return nil
	}
	preview, left := Outputs{}, limit-room
	for i, name := range slices.Sorted(maps.Keys(o)) {
		value, share := o[name], max(left/(len(o)-i), leastShare)-encodedSize(name)-punctuation
		for cut := share; encodedSize(value) > share && cut > 0; cut = cut * 3 / 4 { // Quoting makes it longer by an unknown amount.
			value = JSON(excerpt.Of(Text(o[name]), cut))
		}
		if left -= encodedSize(name) + encodedSize(value) + punctuation; left < 0 {
			preview[excerpt.Mark] = JSON(fmt.Sprint(len(o)-i, " more"))
			break
		}
		preview[name] = value
	}
	return preview
}

// Fit cuts the reason, and drops the first lines of the log, until each takes at most some bytes of JSON.
func (r Result) Fit(limit int) Result {
	for reason, cut := r.Reason, limit; encodedSize(r.Reason) > limit; cut = cut * 3 / 4 {
		r.Reason = excerpt.Of(reason, cut)
	}
	for len(r.Log) > 1 && encodedSize(r.Log) > limit {
		r.Log = r.Log[1:]
	}
	if len(r.Log) == 1 {
		r.Log = []string{Result{Reason: r.Log[0]}.Fit(limit).Reason}
	}
	return r
}

// encodedSize is as in a history, whose JSON spends six bytes on each <, > and &.
func encodedSize[T string | []string | json.RawMessage](value T) int {
	encoded, _ := json.Marshal(value)
	return len(encoded)
}
