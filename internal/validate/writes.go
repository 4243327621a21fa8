package validate

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/location"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/worker"
)

// checkWrites refuses a project's step that would write to its folder, and lose that with the folder.
// What depends on an expression is left to the worker, which checks it before the step begins.
func checkWrites(definition *dag.Definition, step *dag.Step, handler activities.Handler) (faults dag.Faults) {
	if definition.Project == nil || handler.Writes == nil || mayBeAbsolute(string(step.Dir)) {
		return nil
	}
	var products []manifest.Product
	for _, entry := range step.Produces {
		if !entry.IsLiteral() {
			return nil
		}
		product, _ := step.Product(entry, dag.Scope{}) // Parse reports its faults.
		products = append(products, product)
	}
	input, _ := step.With.Literal()
	writes := handler.Writes(input)
	for _, key := range slices.Sorted(maps.Keys(writes)) {
		path := filepath.Join(string(step.Dir), writes[key])
		if writes[key] == "" || mayBeAbsolute(writes[key]) || len(products) > 0 && !dag.Template(path).IsLiteral() {
			continue
		}
		if err := worker.CheckKept(key, path, products); err != nil {
			faults = append(faults, definition.Fault("steps."+step.Name+".with."+key, err.Error()))
		}
	}
	return faults
}

// checkSharedTargets refuses a file that every item of a copy, or on S3 or SFTP every shard, would write: only the last one's rows would be left.
// Those in a project's folder are numbered instead.
func checkSharedTargets(definition *dag.Definition, step *dag.Step) (faults dag.Faults) {
	if step.Uses != "copy" || !step.Fans() {
		return nil
	}
	var with struct{ To, Rejects struct{ File string } }
	input, _ := step.With.Literal()
	_ = json.Unmarshal(input, &with) // The handler's check reports its faults.
	for _, target := range [][2]string{{"to.file", with.To.File}, {"rejects.file", with.Rejects.File}} {
		key, name := target[0], target[1]
		if !location.IsRemote(name) && !filepath.IsAbs(name) || dag.Template(name).ReadsPart() || step.Shards != nil && !location.IsRemote(name) {
			continue
		}
		faults = append(faults, definition.Fault("steps."+step.Name+".with."+key,
			"every item or shard would overwrite this file: put ${{ item }} or ${{ shard.index }} in its name"))
	}
	return faults
}

func mayBeAbsolute(path string) bool { return filepath.IsAbs(path) || strings.HasPrefix(path, "${{") }

// checkDir refuses a dir that leaves a project's folder.
func checkDir(definition *dag.Definition, step *dag.Step) dag.Faults {
	if dir := string(step.Dir); definition.Project != nil && dir != "" && !mayBeAbsolute(dir) && !filepath.IsLocal(dir) {
		return dag.Faults{definition.Fault("steps."+step.Name+".dir", "dir: "+worker.Outside(dir))}
	}
	return nil
}
