package dag

import (
	"cmp"
	"regexp"
	"slices"
	"time"
)

// A sensor is a wait, for a file or a query's answer, that a worker looks after.

// sensorSettings are the keys of a step on a worker that a sensor has too.
var sensorSettings = []string{"group", "dir"}

var remoteFile = regexp.MustCompile(`(?i)^\s*(s3|sftp)://`)

// isSensor reports whether a step, as it is written, is one. Outside a project, a wait for a plain path is the server's
// unless the step itself says otherwise, whatever the defaults are.
func isSensor(step place, inProject bool) bool {
	wait := step.at("wait")
	return wait.has("sql") || wait.has("file") &&
		(inProject || step.written(sensorSettings...) != nil || wait.written("connection", "every") != nil || remoteFile.MatchString(wait.at("file").value.text))
}

// IsSensor reports whether the step is a wait that the workers of its group look after.
func (s *Step) IsSensor() bool { return s.Wait != nil && s.Group != "" }

// needsWorker reports whether a wait is one that the server cannot look after by itself.
func (s *Step) needsWorker() bool {
	w := s.Wait
	return w != nil && (w.SQL != "" || w.File != "" && (s.Dir != "" || w.Every > 0 || !w.Connection.IsZero() || remoteFile.MatchString(string(w.File))))
}

// applies reports whether a key is for a step of a kind.
func applies(key string, kind StepKind, sensor bool) bool {
	return slices.Contains(appliesTo[key], kind) || sensor && slices.Contains(sensorSettings, key)
}

// Input is what a sensor's handler gets: the keys of the wait.
func (w *Wait) Input() Tree {
	input := newMapping(position{})
	add := func(key string, value *node) {
		if value != nil && (value.shape != scalar || value.text != "") {
			input.add(field{&node{text: key}, value})
		}
	}
	add("file", &node{text: string(w.File)})
	add("connection", w.Connection.root)
	add("sql", &node{text: w.SQL})
	add("db", &node{text: string(w.DB)})
	add("args", w.Args.root)
	add("expect", w.Expect.root)
	add("assume_timezone", &node{text: string(w.AssumeTimezone)})
	if w.File != "" {
		add("stable_for", &node{text: cmp.Or(w.StableFor, new(DefaultStableFor)).Std().String()})
	}
	if w.Every > 0 {
		add("every", &node{text: w.Every.Std().String()})
	}
	return Tree{input}
}

func (c *checker) checkSensor(step *Step, p place) {
	if step.Wait == nil {
		return
	}
	wait := p.at("wait")
	for _, child := range wait.children() {
		causes := map[string][]string{
			"connection": {"file"}, "every": {"file", "sql"}, "db": {"sql"}, "args": {"sql"}, "expect": {"sql"}, "assume_timezone": {"sql"},
		}[child.key.text]
		if causes != nil && wait.written(causes...) == nil {
			c.faultKey(child, "%s works only with %s", child.key.text, oneOf(causes))
		}
	}
	if wait.has("every") && step.Wait.Every < Duration(time.Second) {
		c.fault(wait.at("every"), "every must be at least 1s")
	}
	c.refuseExpressionsInSQL(wait.at("sql"))
	can := visibility{step: step, secrets: true}
	for _, key := range []string{"connection", "db", "args", "expect", "assume_timezone"} {
		c.checkTemplates(wait.at(key), can)
	}
	can.secrets = step.IsSensor()
	c.checkTemplates(wait.at("file"), can)
}
