package dag

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rota/rota/dag/internal/expression"
)

// visibility says what the expressions in one key can see.
type visibility struct {
	step    *Step // Nil once the run is over, when every step can be read.
	item    bool
	shard   bool
	workers bool
	secrets bool
	status  bool
	// nothingElse leaves secrets as all that can be read.
	nothingElse bool
	// onlyEvent is for what is evaluated before there is a run.
	onlyEvent bool
}

var (
	rootNames  = []string{"run", "params", "steps", "item", "shard", "event", "secrets", "workers", "vars"}
	runFacts   = []string{"id", "dag", "date", "scheduled_at", "interval_start", "interval_end", "attempt", "last_outputs"}
	shardFacts = []string{"index", "total", "param"}
	stepFacts  = []string{"state", "outputs"}
)

func (c *checker) checkStepTemplates(step *Step, p place) {
	whole := visibility{step: step}
	part := visibility{step: step, item: !step.ForEach.IsZero(), shard: step.Shards != nil}
	input := part
	input.secrets = true

	if p.has("if") {
		if condition, err := step.If.condition(); err != nil {
			c.fault(p.at("if"), "%v", err)
		} else {
			c.checkExpression(p.at("if"), condition, visibility{step: step, status: true})
		}
	}
	c.checkTemplates(p.at("for_each"), whole)
	c.checkTemplates(p.at("wait", "until"), whole)
	c.checkTemplates(p.at("wait", "key"), whole)
	c.checkTemplates(p.at("wait", "date"), whole)
	c.checkTemplates(p.at("approve", "message"), whole)
	c.checkTemplates(p.at("shards", "strategy"), visibility{step: step, shard: true, workers: true})
	c.checkTemplates(p.at("dir"), part)
	c.checkTemplates(p.at("produces"), part)
	c.checkTemplates(p.at("route", "key"), part)
	c.checkTemplates(p.at("call", "params"), part)
	c.checkTemplates(p.at("env"), input)
	c.checkTemplates(p.at("with"), input)
}

// checkTemplates checks every template in and below a value.
func (c *checker) checkTemplates(p place, can visibility) {
	walk(p, func(p place) {
		if p.key != nil && !Template(p.key.text).IsLiteral() {
			c.faultKey(p, "a key cannot hold an expression")
		}
		pieces, err := Template(p.value.text).split()
		if err != nil {
			c.fault(p, "%v", err)
		}
		for _, piece := range pieces {
			if piece.isCode {
				c.checkExpression(p, piece, can)
			}
		}
	})
}

func (c *checker) checkExpression(p place, code piece, can visibility) {
	program, err := code.compile()
	if err != nil {
		c.faultIn(p, code.text, "%v", err)
		return
	}
	for _, path := range program.Reads {
		problem := c.pathProblem(path, can)
		if problem == "" && path.Root == "secrets" && (!program.Bare || len(path.Keys) > 1) {
			problem = fmt.Sprintf("a secret takes no operator or function: write ${{ secrets.%s }} alone, with any text around it", path.Key(0))
		}
		if problem != "" {
			c.faultIn(p, code.text, "%s", problem)
		}
	}
}

// pathProblem says why a path cannot be read, or returns "".
func (c *checker) pathProblem(path expression.Path, can visibility) string {
	switch root := path.Root; {
	case can.nothingElse && root != "secrets":
		return "only a secret can be read here, as in ${{ secrets.NAME }}"
	case root == "vars":
		return c.varProblem(path, false)
	case can.onlyEvent && root != "event":
		return "only the payload can be read here, as in ${{ event.day }}"
	case path.IsStatus() && !can.status:
		return root + " works only in if"
	case root == "item" && !can.item:
		return "there is no item here: only a step with for_each has one, in env, with, dir, produces, route and call; if is judged once for the whole step"
	case root == "shard" && !can.shard:
		return "there is no shard here: only a step with shards has one, in env, with, dir, produces, route and strategy; if is judged once for the whole step"
	case root == "workers" && !can.workers:
		return "workers can be read only in the strategy of shards"
	case root == "secrets" && !can.secrets:
		return "a secret may stand only in env and with, and in a wait that a worker looks after"
	case (root == "steps" || root == "secrets") && len(path.Keys) == 0:
		return fmt.Sprintf("%s must be followed by a name that is written out, as in %[1]s.NAME", root)
	case root == "steps":
		return c.stepProblem(path, can.step)
	case root == "secrets":
		if err := ValidName(path.Key(0)); err != nil {
			return err.Error()
		}
	case root == "params" && len(path.Keys) > 0:
		if _, ok := c.spec.Params[path.Key(0)]; !ok {
			return "unknown parameter " + quote(path.Key(0)) + c.hint(path.Key(0), maps.Keys(c.spec.Params))
		}
	case root == "run" && path.Key(0) == "last_outputs" && len(path.Keys) > 1:
		if _, ok := c.spec.Outputs[path.Key(1)]; !ok {
			return "the DAG declares no output " + quote(path.Key(1)) + c.hint(path.Key(1), maps.Keys(c.spec.Outputs))
		}
	case root == "run":
		return c.factProblem("run", path.Keys, runFacts)
	case root == "shard":
		return c.factProblem("shard", path.Keys, shardFacts)
	case !path.IsStatus() && !slices.Contains(rootNames, root):
		return "unknown name " + quote(root) + c.rootHint(root)
	}
	return ""
}

func (c *checker) rootHint(name string) string {
	if _, ok := c.spec.Params[name]; ok {
		return fmt.Sprintf("; did you mean params.%s?", name)
	}
	if hint := c.hint(name, slices.Values(rootNames)); hint != "" {
		return hint
	}
	return "; text needs quotes, and a value starts with " + oneOf(rootNames)
}

func (c *checker) factProblem(owner string, keys, facts []string) string {
	if len(keys) == 0 || slices.Contains(facts, keys[0]) {
		return ""
	}
	hint := c.hint(keys[0], slices.Values(facts))
	if hint == "" {
		hint = "; expected " + oneOf(facts)
	}
	return fmt.Sprintf("%s has no %s%s", owner, quote(keys[0]), hint)
}

func (c *checker) stepProblem(path expression.Path, reader *Step) string {
	name := path.Key(0)
	read, ok := c.order[name]
	switch {
	case !ok:
		return "there is no step " + quote(name) + c.hint(name, maps.Keys(c.order))
	case reader != nil && reader.Name == name:
		return fmt.Sprintf("step %q cannot read itself", name)
	case reader != nil && c.upstream != nil && c.upstream[c.order[reader.Name]].Bit(read) == 0:
		return fmt.Sprintf("step %q is not upstream of %q: add it to needs", name, reader.Name)
	}
	return c.factProblem("steps."+name, path.Keys[1:], stepFacts)
}
