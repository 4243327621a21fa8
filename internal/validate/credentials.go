package validate

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// checkCredentials refuses those of a connection that are written in the file, which every viewer may read.
func checkCredentials(definition *dag.Definition, at string, input dag.Tree) (faults dag.Faults) {
	raw, templated := input.Literal()
	for _, connection := range []string{"connection", "from.connection", "to.connection", "rejects.connection"} {
		for _, key := range []string{"password", "private_key", "passphrase", "secret_access_key", "session_token"} {
			if path := connection + "." + key; !slices.Contains(templated, path) && textAt(raw, path) != "" {
				faults = append(faults, definition.Fault(at+"."+path, key+" must not be written in the file: store it with `rota secret set NAME`, and write ${{ secrets.NAME }}"))
			}
		}
	}
	return faults
}

func textAt(value json.RawMessage, path string) string {
	for key := range strings.SplitSeq(path, ".") {
		var mapping map[string]json.RawMessage
		if json.Unmarshal(value, &mapping) != nil || mapping[key] == nil {
			return ""
		}
		value = mapping[key]
	}
	return model.Text(value)
}
