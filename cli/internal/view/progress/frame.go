package progress

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
)

// span is a part of a line. Its text holds no control character.
type span struct {
	text   string
	colour console.Colour
}

type line []span

func (l line) width() (n int) {
	for _, s := range l {
		n += runewidth.StringWidth(s.text)
	}
	return n
}

// cut returns the line as far as it fits in a width.
func (l line) cut(width int) (fitted line) {
	for _, s := range l {
		if runewidth.StringWidth(s.text) > width {
			return append(fitted, span{shorten(s.text, width), s.colour})
		}
		fitted, width = append(fitted, s), width-runewidth.StringWidth(s.text)
	}
	return fitted
}

func (l line) paint(inColour bool) string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.colour.Paint(s.text, inColour))
	}
	return text.String()
}

func shorten(text string, width int) string {
	if width <= len("..") {
		return runewidth.Truncate(text, width, "")
	}
	return runewidth.Truncate(text, width, "..")
}

const (
	stateWidth = len("rolling back")
	timeWidth  = len("59m59s")
	// rowMargins is what a row takes beside its two names.
	rowMargins   = len("  ") + len("  ") + len("  ") + stateWidth + len(" ") + timeWidth
	maxNameWidth = 32
	// minDetailWidth is the room that a detail needs to share its row's line.
	minDetailWidth = 56
)

// frame lays the table out in no more than a window's size, above a line of totals. A window that is
// too low for all rows gets those that run or have failed.
func (t *stepTable) frame(width, height int, now time.Time) []line {
	lines := t.layOut(t.rows, width, now)
	if len(lines) >= height {
		active := slices.DeleteFunc(slices.Clone(t.rows), func(r *row) bool { return r.stage == queued || r.stage == done })
		lines = t.layOut(active, width, now)
	}
	return append(lines[:min(len(lines), height-1)], line{{t.totals(now), console.Faint}}.cut(width))
}

// finalFrame lays out all rows, and no totals, as the command's result has those.
func (t *stepTable) finalFrame(width int, now time.Time) []line { return t.layOut(t.rows, width, now) }

func (t *stepTable) totals(now time.Time) string {
	finished := t.unchanged
	for _, r := range t.rows {
		if r.stage == done {
			finished++
		}
	}
	return fmt.Sprintf("  %d of %s done after %s", finished, phrase.Count(t.unchanged+len(t.rows), "step"), formatElapsed(now.Sub(t.began)))
}

func (t *stepTable) layOut(rows []*row, width int, now time.Time) []line {
	var components, names int
	for _, r := range t.rows {
		components = max(components, runewidth.StringWidth(console.OneLine(r.Component)))
		names = max(names, runewidth.StringWidth(console.OneLine(r.name())))
	}
	room := max(width-rowMargins, 8)
	components = min(components, maxNameWidth, max(room/2, room-names))
	names = min(names, maxNameWidth, room-components)
	cell := func(text string, width int) string {
		return runewidth.FillRight(shorten(console.OneLine(text), width), width)
	}

	var lines []line
	for i, r := range rows {
		component := r.Component
		if i > 0 && rows[i-1].Component == component {
			component = ""
		}
		l := line{
			{"  " + cell(component, components) + "  " + cell(r.name(), names) + "  ", 0},
			{cell(r.state, stateWidth), map[stage]console.Colour{queued: console.Faint, running: console.Cyan, done: console.Green, failed: console.Red}[r.stage]},
			{fmt.Sprintf(" %*s", timeWidth, r.elapsed(now)), console.Faint},
		}
		detail := span{console.OneLine(r.detail()), console.Faint}
		if len(r.troubles) > 0 {
			detail.colour = console.Yellow
		}
		switch {
		case detail.text == "":
			lines = append(lines, l)
		case width-l.width() >= minDetailWidth:
			lines = append(lines, append(l, span{"  ", 0}, detail))
		default:
			lines = append(lines, l, line{{"    ", 0}, detail})
		}
	}
	for i := range lines {
		lines[i] = lines[i].cut(width)
	}
	return lines
}
