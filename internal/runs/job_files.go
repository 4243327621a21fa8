package runs

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store/catalog"
)

// giveFiles has the attempt of a project's step start in a folder of its own. It reads nothing of the store.
func giveFiles(job *model.Job, version *catalog.Version, a *model.Attempt, scope *runScope) error {
	step := version.DAG.Step(a.Step)
	switch {
	case model.IsExecutor(a.Worker) && len(step.Produces) > 0:
		return model.StepErrorf("an XXL-JOB executor cannot hand files over: remove produces, or run the step on a Rota worker")
	case model.IsExecutor(a.Worker) || version.Manifest == "":
		return nil
	}
	job.Folder, job.Watched, job.Files = "", false, &model.JobFiles{Project: version.Manifest, Part: a.Position()}
	if !filepath.IsAbs(job.Dir) { // No file of another run can be there.
		job.Move = nil
	}
	if len(version.DAG.Producers(a.Step)) > 0 {
		job.Files.Upstream = fmt.Sprint(a.Ref().WorkflowID(), "/", a.Step)
	}
	ofAttempt := scope.subject
	for i, entry := range step.Produces {
		scope.subject = fmt.Sprint(ofAttempt, " entry ", i) // They all stand under one key.
		var product manifest.Product
		value, err := scope.value("produces", func(scope dag.Scope) (json.RawMessage, error) {
			product, err := step.Product(entry, scope)
			return model.JSON(product), err
		})
		if err == nil {
			err = json.Unmarshal(value.JSON, &product)
		}
		if err != nil {
			return err
		}
		job.Files.Produces = append(job.Files.Produces, product)
	}
	return nil
}
