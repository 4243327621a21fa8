package console

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

// wording is the functions of the templates that need no clock.
var wording = template.FuncMap{
	"asset":       func(name string) string { return pathOf("assets", assetFolder(), name) },
	"path":        pathOf,
	"words":       func(name any) string { return capital(strings.ReplaceAll(fmt.Sprint(name), "_", " ")) },
	"capital":     capital,
	"count":       count,
	"bytes":       func(size int64) string { return humanize.IBytes(uint64(size)) },
	"plural":      plural,
	"clip":        clip,
	"join":        func(names []string) string { return strings.Join(names, ", ") },
	"label":       model.Label,
	"jsonText":    model.Text,
	"list":        func(items ...any) []any { return items },
	"add":         func(a, b int) int { return a + b },
	"marked":      marked,
	"partName":    partName,
	"lastAttempt": lastAttempt,
	"diff":        diffLines,
}

func capital(text string) string {
	runes := []rune(text)
	if len(runes) > 0 {
		runes[0] = unicode.ToUpper(runes[0])
	}
	return string(runes)
}

var english = message.NewPrinter(language.English)

func count(n int) string { return english.Sprint(n) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

func clip(most int, text string) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

func partName(part protocol.PartView) string {
	if part.Item != "" {
		return model.Text([]byte(part.Item))
	}
	return cmp.Or(part.ShardParam, fmt.Sprintf("shard %d of %d", part.ShardIndex, part.ShardTotal))
}

func lastAttempt(part protocol.PartView) *model.Attempt {
	if len(part.Attempts) == 0 {
		return nil
	}
	return &part.Attempts[len(part.Attempts)-1]
}

// clock writes times in the visitor's zone.
type clock struct {
	zone *time.Location
	now  func() time.Time
}

func (c clock) functions() template.FuncMap {
	return template.FuncMap{
		"zone":  c.zone.String,
		"stamp": c.stamp,
		"local": func(layout string, t time.Time) string { return t.In(c.zone).Format(layout) },
		"ago":   func(t time.Time) string { return ago(c.now().Sub(t)) },
		"took":  c.took,
	}
}

func (c clock) stamp(t time.Time) string {
	layout := "Jan 2, 15:04:05 MST"
	if t.In(c.zone).Year() != c.now().In(c.zone).Year() {
		layout = "Jan 2 2006, 15:04:05 MST"
	}
	return t.In(c.zone).Format(layout)
}

// took is the time from start to end, or to now if there is no end yet.
func (c clock) took(start, end model.Time) string {
	switch {
	case start.IsZero():
		return "–"
	case end.IsZero():
		return span(c.now().Sub(start.Time).Truncate(time.Second))
	}
	return span(end.Sub(start.Time))
}

func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return model.Span(max(d, 0))
	case d < time.Hour:
		return fmt.Sprintf("%dm %02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh %02dm", d/time.Hour, d%time.Hour/time.Minute)
}

// ago words a time that lies d in the past, or in the future if d is negative.
func ago(d time.Duration) string {
	var amount string
	switch size := d.Abs(); {
	case size < time.Second:
		return "now"
	case size < time.Minute:
		amount = fmt.Sprintf("%d s", size/time.Second)
	case size < time.Hour:
		amount = fmt.Sprintf("%d min", size/time.Minute)
	case size < 48*time.Hour:
		amount = fmt.Sprintf("%d h", size/time.Hour)
	default:
		amount = fmt.Sprintf("%d days", size/(24*time.Hour))
	}
	if d < 0 {
		return "in " + amount
	}
	return amount + " ago"
}

// piece is a stretch of text, and the class that it is shown with.
type piece struct{ Class, Text string }

func diffLines(diff string) (lines []piece) {
	classes := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}
	_, hunks, _ := strings.Cut(diff, "\n@@") // What comes before names the two sides, as the page does.
	for line := range strings.Lines("@@" + hunks) {
		lines = append(lines, piece{classes[line[0]], line})
	}
	return lines
}
