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

// rules hold each parameter's `separates`, as "true" or "false".
type rules = model.Params

// rulesOf gives those of the live version. A parameter that it has dropped still means what it did.
func rulesOf(live *dag.Spec, before rules) rules {
	now := rules{}
	maps.Copy(now, before)
	for name, param := range live.Params {
		if delete(now, name); param.Separates != nil {
			now[name] = strconv.FormatBool(*param.Separates)
		}
	}
	return now
}

// splits reports whether runs that shared a set under some rules may not under others.
func splits(before, now rules) bool {
	for name, separates := range before {
		if separates == "false" && now[name] != "false" {
			return true
		}
	}
	return false
}

// setOf takes the defaults from the run's own version.
func setOf(params model.Params, own *dag.Spec, separates rules) paramSet {
	set := paramSet{map[string]string{}, map[string]string{}}
	for name, value := range own.NonDefault(params) {
		switch separates[name] {
		case "":
			set.unsaid[name] = value
		case "true":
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
