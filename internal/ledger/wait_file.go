package ledger

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// findFiles looks at the disk outside any transaction, since a network share can hang.
func (l *Ledger) findFiles(ctx context.Context) error {
	topics, err := l.Store.Read(ctx).ParkedTopics(model.FileTopicPrefix)
	for _, topic := range topics {
		if path, found := findFile(strings.TrimPrefix(topic, model.FileTopicPrefix)); found {
			err = errors.Join(err, l.Store.Update(ctx, func(tx *store.Tx) error { return l.fileArrived(tx, topic, path) }))
		}
	}
	return err
}

func findFile(pattern string) (path string, found bool) {
	if _, err := os.Stat(pattern); err == nil {
		return pattern, true
	}
	if matches, _ := filepath.Glob(pattern); len(matches) > 0 { // What is no pattern may still be a name.
		return matches[0], true
	}
	return "", false
}

func (l *Ledger) fileArrived(tx *store.Tx, topic, path string) error {
	outputs := model.Outputs{}
	outputs.SetText("path", path)
	parked, err := tx.Parked(topic)
	if err != nil {
		return err
	}
	for _, a := range parked {
		b, err := l.open(tx, a.RunID)
		if err == nil {
			err = cmp.Or(b.endAttempt(&a, model.Outcome{State: model.Succeeded}, outputs), tx.WakeAttempt(a))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
