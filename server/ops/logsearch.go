package ops

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

// One search reads whole runs until it has passed one of these, and then says where to go on.
const (
	searchBytes   = 64 << 20
	searchMatches = 100
)

const (
	matchesOfRun = 5 // Among others. A run that is searched alone may fill the page.
	matchContext = 120
)

// SearchLogs finds lines of output, and reasons, that hold a text.
func (o Ops) SearchLogs(ctx context.Context, search protocol.LogSearch) (protocol.LogMatches, error) {
	r, found := o.s.Store.Read(ctx), protocol.LogMatches{Matches: []protocol.LogMatch{}}
	search.Limit = limit(search.Limit, protocol.MaxRuns, protocol.MaxRuns)
	runs, each, err := o.runsToSearch(r, search)
	if err == nil && (search.Text == "" || strings.Contains(search.Text, "\n")) {
		err = model.Refuse(model.ErrInvalid, "give one line of text to search for")
	}
	if err != nil {
		return found, err
	}
	read := 0
	for i, run := range runs {
		matches, size, err := searchRun(r, run, strings.ToLower(search.Text), each)
		found.Matches, found.Searched, read = append(found.Matches, matches...), i+1, read+size
		if err != nil {
			return found, err
		}
		if spent := read >= searchBytes || len(found.Matches) >= searchMatches; spent && i+1 < len(runs) || i+1 == search.Limit {
			found.Before = run.ID
			break
		}
	}
	return found, nil
}

func (o Ops) runsToSearch(r *store.Reader, search protocol.LogSearch) (runs []model.Run, matchesOfEach int, err error) {
	if search.Run != "" {
		run, err := o.run(r, model.RoleViewer, search.Run)
		return []model.Run{run}, searchMatches, err
	}
	wanted, err := o.searchFor(r, search.RunFilter)
	if err == nil {
		runs, err = r.SearchRuns(wanted)
	}
	return runs, matchesOfRun, err
}

func searchRun(r *store.Reader, run model.Run, lowerText string, most int) (matches []protocol.LogMatch, read int, err error) {
	var liner Liner
	for filter, more := (store.EntryFilter{MaxBytes: 4 * logPageBytes}), true; more && len(matches) < most; {
		var entries []model.Entry
		if entries, more, err = r.Entries(run.ID, filter); err != nil || len(entries) == 0 {
			break
		}
		filter.After = entries[len(entries)-1].Seq
		if entries = liner.Add(entries); !more {
			entries = append(entries, liner.Rest()...)
		}
		for _, entry := range entries {
			read += len(entry.Output)
			for _, line := range linesWith(PlainText(entry.Output)+entry.Reason, lowerText, most-len(matches)) {
				matches = append(matches, protocol.LogMatch{Run: run.ID, State: run.State, Step: entry.Step, Part: entry.Part, Seq: entry.Seq, At: entry.At, Line: line})
			}
		}
	}
	return matches, read, err
}

func linesWith(text, lowerText string, most int) (found []string) {
	if !strings.Contains(strings.ToLower(text), lowerText) {
		return nil
	}
	for line := range strings.Lines(text) {
		if before, _, ok := strings.Cut(strings.ToLower(line), lowerText); ok && len(found) < most {
			// Lower case keeps the count of characters, though not of bytes.
			runes, at := []rune(strings.TrimRight(line, "\r\n")), utf8.RuneCountInString(before)
			found = append(found, string(runes[max(at-matchContext, 0):min(at+len(lowerText)+matchContext, len(runes))]))
		}
	}
	return found
}
