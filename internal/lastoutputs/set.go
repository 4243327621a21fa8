package lastoutputs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// A paramSet is the values that tell a run's outputs from those of other runs of its DAG.
// It leaves out defaults, and the parameters with `separates: false`.
type paramSet struct {
	separating, unsaid map[string]string
}

// setOf takes defaults from the run's own version, and `separates` from the live one where that says it.
func setOf(params model.Params, own, live *dag.Spec) paramSet {
	set := paramSet{map[string]string{}, map[string]string{}}
	for name, value := range own.NonDefault(params) {
		separates := live.Params[name].Separates
		if separates == nil {
			separates = own.Params[name].Separates
		}
		if separates == nil {
			set.unsaid[name] = value
		} else if *separates {
			set.separating[name] = value
		}
	}
	return set
}

// prefix is shared by the keys of the sets that differ only where `separates` is unsaid.
func (s paramSet) prefix() string { return digest(s.separating) }

func (s paramSet) key() string { return s.prefix() + digest(s.unsaid) }

func digest(values map[string]string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%+q", values)) // fmt sorts the keys.
	return hex.EncodeToString(sum[:12])
}

// differences names the parameters with no `separates` in which two sets differ.
func (s paramSet) differences(other paramSet) []string {
	either := maps.Clone(s.unsaid)
	maps.Copy(either, other.unsaid)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool {
		a, inOne := s.unsaid[name]
		b, inOther := other.unsaid[name]
		return inOne && inOther && a == b
	})
}

// rulesOf gives all that sets depend on in a live version.
func rulesOf(live *dag.Spec) model.Params {
	rules := model.Params{}
	for name, param := range live.Params {
		if param.Separates != nil {
			rules[name] = strconv.FormatBool(*param.Separates)
		}
	}
	return rules
}

// splits reports whether runs that shared a set under the old rules may not under those of the live version.
func splits(old model.Params, live *dag.Spec) bool {
	for name, separates := range old {
		if now := live.Params[name].Separates; separates == "false" && now != nil && *now {
			return true
		}
	}
	return false
}
