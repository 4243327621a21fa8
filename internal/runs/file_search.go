package runs

import (
	"context"
	"errors"
	"time"

	"github.com/rota/rota/internal/filewait"
	"github.com/rota/rota/internal/model"
)

// Passes come less often as waits and their folders grow, so that looking takes a small, even share of a core.
const (
	timePerName      = 400 * time.Microsecond
	longestFilePause = 10 * time.Second
)

// A fileSearch looks at the disk outside any transaction, since a network share can hang.
type fileSearch struct {
	*Service
	waits map[string]*fileWait // By topic.
	last  *filewait.Pass
	due   time.Time
}

func newFileSearch(s *Service) *fileSearch {
	return &fileSearch{Service: s, waits: map[string]*fileWait{}, last: new(filewait.Pass)}
}

// pass looks for all awaited files if that is due, and otherwise only for those whose waits have just begun.
func (f *fileSearch) pass(ctx context.Context) error {
	begun, began := f.filesAwaited.take(), time.Now()
	if began.Before(f.due) {
		return f.look(ctx, new(filewait.Pass), begun, f.waits)
	}
	topics, err := f.Store.Read(ctx).ParkedTopics(model.FileTopicPrefix)
	if err != nil {
		return err
	}
	known := f.waits
	f.waits, f.last = make(map[string]*fileWait, len(topics)), f.last.Next()
	err = f.look(ctx, f.last, topics, known)
	f.due = began.Add(min(time.Duration(len(topics)+f.last.Cost)*timePerName, longestFilePause))
	return err
}

func (f *fileSearch) look(ctx context.Context, pass *filewait.Pass, topics []string, known map[string]*fileWait) (err error) {
	for _, topic := range topics {
		var failure error
		wait := known[topic]
		if wait == nil {
			wait, failure = f.newFileWait(ctx, topic)
		}
		if wait != nil {
			f.waits[topic], failure = wait, f.findFile(ctx, pass, topic, wait)
		}
		err = errors.Join(err, failure)
	}
	return err
}
