package xxljob

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/rota/rota/internal/runs"
	"github.com/rota/rota/internal/secrets/mask"
)

// A logPage is an executor's log, from the line that was asked for to its end.
type logPage struct {
	To   int    `json:"toLineNum"`
	Text string `json:"logContent"`
}

// A logPlace is how far a log has been copied.
type logPlace struct {
	// Line is asked for again, since it may have been read half written.
	Line      int
	Last, All digest // Of that line, and of the text so far.
}

// A digest recognises a text that need not be kept.
type digest struct {
	Size int
	Sum  uint32
}

func (d digest) plus(text string) digest {
	return digest{d.Size + len(text), crc32.Update(d.Sum, crc32.IEEETable, []byte(text))}
}

func (d digest) starts(text string) bool {
	return len(text) >= d.Size && digest{}.plus(text[:d.Size]) == d
}

func (p logPlace) from() int { return max(p.Line, 1) }

// advance gives what is new in a page, in whole lines.
func (p logPlace) advance(page logPage) (fresh string, next logPlace) {
	if page.To < p.from() || page.Text == "" { // The text of such a page is an error message.
		return "", p
	}
	text := strings.TrimSuffix(page.Text, "\n") + "\n"
	switch fresh = text; {
	case p.Line == 0:
	case strings.Count(text, "\n") != page.To-p.from()+1 && p.All.starts(text): // The Node executors always start from the top.
		fresh = text[p.All.Size:]
	case p.Last.starts(text):
		fresh = strings.TrimPrefix(text[p.Last.Size:], "\n")
	}
	lines := strings.TrimSuffix(text, "\n")
	return fresh, logPlace{page.To, digest{}.plus(lines[strings.LastIndex(lines, "\n")+1:]), p.All.plus(fresh)}
}

// A copier brings an executor's log into the store.
type copier struct {
	stream   *mask.Stream
	remark   string // Rota's own words, to go after the next lines.
	tooLarge bool
	due      time.Time
	pause    time.Duration
}

// copyLog stores the new lines together with other news. The place in the log moves in the same transaction.
func (c *copier) copyLog(ctx context.Context, l *runs.Service, s snapshot, news runs.News) error {
	if c.stream == nil {
		secrets, err := l.SubmissionSecrets(s.Submission)
		if err != nil {
			return err
		}
		c.stream = &mask.Stream{Mask: s.executor.mask(secrets)}
	}
	var place logPlace
	_ = json.Unmarshal([]byte(s.LogPlace), &place) // It is empty at first.
	fresh, next := place.advance(c.fetch(ctx, s, place.from(), news.Outcome != nil))

	// An executor reads its whole file for each call, so a quiet log is asked for less often.
	if c.pause = min(c.pause+lookEvery/2, askEvery); fresh != "" {
		c.pause = 0
	}
	c.due = s.now.Add(c.pause)
	if fresh == "" && c.remark == "" && news.Outcome == nil {
		return nil
	}

	stream := *c.stream
	if news.Output = stream.Next([]byte(strings.ReplaceAll(fresh, "<br>", "\n") + c.remark)); news.Outcome != nil {
		news.Output = append(news.Output, stream.Rest()...)
	}
	encoded, _ := json.Marshal(next) // It holds only numbers.
	news.LogPlace = string(encoded)
	_, err := l.Tell(ctx, s.Submission, news)
	if err == nil {
		*c.stream, c.remark = stream, ""
	}
	return err
}

// fetch gives an empty page if it fails: a log that cannot be read must not hold up a result.
func (c *copier) fetch(ctx context.Context, s snapshot, from int, last bool) logPage {
	if !s.callable || c.tooLarge {
		return logPage{}
	}
	page, err := s.executor.log(ctx, s.Submission, from)
	if err == nil {
		return page
	}
	if c.tooLarge = errors.Is(err, errTooLarge); c.tooLarge || last && !isRefusal(err) {
		c.remark += fmt.Sprintf("rota: the executor's log, from line %d, was not copied: %v\n", from, err)
	}
	return logPage{}
}
