package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/filewait"
	"github.com/rota/rota/internal/localpath"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// maxPath keeps a topic within what a database can index.
const maxPath = 1024

func (b *book) beginFileWait(wait *dag.Wait, a *model.Attempt, scope dag.Scope) (reason string, err error) {
	path, err := text("wait.file", wait.File, scope)
	if err != nil {
		return "", err
	}
	if path == "" || len(path) > maxPath {
		return "", mistakef("wait.file has %d bytes, and must have from 1 to %d", len(path), maxPath)
	}
	if err := localpath.Check(path); err != nil {
		return "", mistakef("wait.file %v", err)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.version.Dir(), path)
	}
	a.Topic = fileTopic(path, wait.StableFor)
	b.tx.AfterCommit(b.filesAwaited.Ring)
	return waitingForFile(path), nil
}

func waitingForFile(pattern string) string { return "waiting for the file " + pattern }

// fileTopic says all that the search needs, so that a pass reads no run.
func fileTopic(pattern string, stableFor *dag.Duration) string {
	if stableFor == nil {
		return model.FileTopicPrefix + pattern
	}
	return model.FileTopicPrefix + stableFor.Std().String() + ":" + pattern
}

func watchFor(topic string) *filewait.Watch {
	pattern := strings.TrimPrefix(topic, model.FileTopicPrefix)
	length, rest, said := strings.Cut(pattern, ":")
	if stableFor, err := time.ParseDuration(length); said && err == nil {
		return &filewait.Watch{Pattern: rest, StableFor: stableFor}
	}
	return &filewait.Watch{Pattern: pattern, StableFor: dag.DefaultStableFor.Std()}
}

// A fileWait is what this server has seen for one topic, and last said of it.
type fileWait struct {
	*filewait.Watch
	reason string
}

// findFiles looks at the disk outside any transaction, since a network share can hang.
func (l *Ledger) findFiles(ctx context.Context) error {
	topics, err := l.Store.Read(ctx).ParkedTopics(model.FileTopicPrefix)
	if err != nil {
		return err
	}
	waits := make(map[string]*fileWait, len(topics))
	for _, topic := range topics {
		waits[topic] = cmp.Or(l.fileWaits[topic], &fileWait{Watch: watchFor(topic)})
		err = errors.Join(err, l.findFile(ctx, topic, waits[topic]))
	}
	l.fileWaits = waits
	return err
}

func (l *Ledger) findFile(ctx context.Context, topic string, wait *fileWait) error {
	path, stable, err := wait.Look(time.Now())
	switch {
	case err != nil:
		return l.endParked(ctx, topic, model.Outcome{State: model.Failed, Reason: "wait.file: " + err.Error(), Final: true}, nil)
	case stable:
		outputs := model.Outputs{}
		outputs.SetText("path", path)
		return l.endParked(ctx, topic, model.Outcome{State: model.Succeeded}, outputs)
	}
	reason := waitingForFile(wait.Pattern)
	if path != "" {
		reason = fmt.Sprintf("waiting for %s to stay unchanged for %s (stable_for)", path, dag.Duration(wait.StableFor))
	}
	if reason == wait.reason {
		return nil
	}
	err = l.eachParked(ctx, topic, func(tx *store.Tx, a *model.Attempt) error { return setWaiting(tx, a, reason) })
	if err == nil {
		wait.reason = reason
	}
	return err
}

func (l *Ledger) endParked(ctx context.Context, topic string, outcome model.Outcome, outputs model.Outputs) error {
	return l.eachParked(ctx, topic, func(tx *store.Tx, a *model.Attempt) error {
		b, err := l.open(tx, a.RunID)
		if err != nil {
			return err
		}
		return cmp.Or(b.endAttempt(a, outcome, outputs), tx.WakeAttempt(*a))
	})
}

func (l *Ledger) eachParked(ctx context.Context, topic string, change func(*store.Tx, *model.Attempt) error) error {
	return l.Store.Update(ctx, func(tx *store.Tx) error {
		parked, err := tx.Parked(topic)
		for i := 0; i < len(parked) && err == nil; i++ {
			err = change(tx, &parked[i])
		}
		return err
	})
}
