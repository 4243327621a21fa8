package runs

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/runs/filewait"
	"github.com/rota/rota/internal/secrets/mask"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/text/localpath"
)

// maxPath keeps a topic within what a database can index.
const maxPath = 1024

// sealedFileTopic stands, with an attempt's ID, for a topic whose path is sealed.
const sealedFileTopic = model.FileTopicPrefix + "sealed:"

func (rt *runTx) beginFileWait(wait *dag.Wait, a *model.Attempt, scope *runScope) (reason string, err error) {
	value, err := scope.text("wait.file", wait.File)
	if err != nil {
		return "", err
	}
	path, shown := value.Text(), value.ShownText()
	if path == "" || len(path) > maxPath {
		return "", model.StepErrorf("wait.file has %d bytes, and must have from 1 to %d", len(path), maxPath)
	}
	if err := localpath.Check(path); err != nil {
		return "", model.StepErrorf("wait.file %w", shownError(err, localpath.Check(shown), value.Secrets))
	}
	if !filepath.IsAbs(path) {
		path, shown = filepath.Join(rt.version.Dir(), path), filepath.Join(rt.version.Dir(), shown)
	}
	if a.Topic = fileTopic(path, wait.StableFor); value.Sealed() {
		value.JSON, value.Masked = model.JSON(a.Topic), model.JSON(fileTopic(shown, wait.StableFor))
		a.Topic, a.SealedTopic = fmt.Sprint(sealedFileTopic, a.ID), rt.Vault.SealValue(value)
	}
	topic := a.Topic
	rt.tx.AfterCommit(func() { rt.filesAwaited.add(topic) })
	return waitingForFile(shown), nil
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
	topic  model.Value // The true one.
}

func (s *Service) newFileWait(ctx context.Context, topic string) (*fileWait, error) {
	var column []byte
	if strings.HasPrefix(topic, sealedFileTopic) {
		parked, err := s.Store.Read(ctx).Parked(topic)
		if len(parked) == 0 || err != nil {
			return nil, err
		}
		column = parked[0].SealedTopic
	}
	value, err := s.Vault.OpenValue(model.JSON(topic), column)
	if err != nil {
		return nil, err
	}
	return &fileWait{Watch: watchFor(value.Text()), topic: value}, nil
}

// about gives a text that may name the file, sealed if the path is.
func (w *fileWait) about(text string) model.Value {
	value := model.Value{JSON: model.JSON(text), Secrets: w.topic.Secrets}
	if !value.Sealed() {
		return value
	}
	covered := mask.Covered(w.topic)
	if slices.ContainsFunc(covered, func(piece string) bool { return !strings.Contains(text, piece) }) {
		text = mask.Stars // What is hidden is itself a pattern, so there is no telling what it has matched.
	}
	value.Masked = model.JSON(mask.New(covered).Text(text))
	return value
}

func (s *Service) findFile(ctx context.Context, pass *filewait.Pass, topic string, wait *fileWait) error {
	path, stable, err := wait.Look(pass, time.Now())
	switch {
	case err != nil:
		return s.endParked(ctx, topic, model.Outcome{State: model.Failed, Reason: "wait.file: " + wait.about(err.Error()).ShownText(), Final: true}, nil)
	case stable:
		return s.endParked(ctx, topic, model.Outcome{State: model.Succeeded}, model.Values{"path": wait.about(path)})
	}
	reason := waitingForFile(wait.about(wait.Pattern).ShownText())
	if path != "" {
		reason = fmt.Sprintf("waiting for %s to stay unchanged for %s (stable_for)", wait.about(path).ShownText(), dag.Duration(wait.StableFor))
	}
	if reason == wait.reason {
		return nil
	}
	err = s.eachParked(ctx, topic, func(tx *store.Tx, a *model.Attempt) error { return tx.SetWaiting(a, reason) })
	if err == nil {
		wait.reason = reason
	}
	return err
}

func (s *Service) endParked(ctx context.Context, topic string, outcome model.Outcome, outputs model.Values) error {
	return s.eachParked(ctx, topic, func(tx *store.Tx, a *model.Attempt) error {
		rt, err := s.open(tx, a.RunID)
		if err != nil {
			return err
		}
		if err := rt.endAttempt(a, outcome, outputs); err != nil {
			return err
		}
		return tx.WakeAttempt(*a)
	})
}

func (s *Service) eachParked(ctx context.Context, topic string, change func(*store.Tx, *model.Attempt) error) error {
	return s.Store.Update(ctx, func(tx *store.Tx) error {
		parked, err := tx.Parked(topic)
		for i := 0; i < len(parked) && err == nil; i++ {
			err = change(tx, &parked[i])
		}
		return err
	})
}
