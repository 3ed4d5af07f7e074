package diffview

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/diff"
)

// Line is a line of a diff. Its sign is a space, +, -, ~ for a change, ! for a warning, or # for a heading.
type Line struct {
	Sign rune
	Text string
}

func (l Line) String() string {
	if l.Sign == '#' {
		return console.Sanitize(l.Text)
	}
	return strings.TrimRight(string(l.Sign)+" "+console.Sanitize(l.Text), " ")
}

type diffLines []Line

// add adds each line of a text.
func (all *diffLines) add(sign rune, format string, args ...any) {
	for text := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		*all = append(*all, Line{sign, text})
	}
}

func (all *diffLines) warn(indent string, warnings []string) {
	for _, warning := range warnings {
		all.add('!', "%s%s", indent, warning)
	}
}

func signOf(action diff.Action) rune {
	switch action {
	case diff.Add, diff.Install:
		return '+'
	case diff.Delete, diff.Prune, diff.Remove:
		return '-'
	case diff.Change, diff.Upgrade:
		return '~'
	case diff.Keep, diff.Leave:
	}
	return ' '
}

const fieldIndent = "    "

// field shows a field's values, and of a long one only the lines around those that differ.
func (all *diffLines) field(f diff.Field) {
	before, after := distinctLines(f.Before, f.After)
	switch {
	case before == nil && after == nil:
		all.add(signOf(f.Action), "%s%s", fieldIndent, f.Path)
	case before == nil || after == nil || len(before) == 1 && len(after) == 1:
		all.value('-', f.Path, f.Before, before)
		all.value('+', f.Path, f.After, after)
	case bytes.Equal(f.Before, f.After):
		all.add('~', "%s%s: in a part that is masked", fieldIndent, f.Path)
	default:
		all.add('~', "%s%s:", fieldIndent, f.Path)
		all.lineDiff(before, after)
	}
	if f.Manager != "" && f.Time.IsZero() {
		all.add(' ', "%s(the cluster's value is from %s)", fieldIndent, f.Manager)
	} else if f.Manager != "" {
		all.add(' ', "%s(the cluster's value is from %s, at %s)", fieldIndent, f.Manager, phrase.Time(f.Time))
	}
}

func (all *diffLines) value(sign rune, path string, raw json.RawMessage, lines []string) {
	nested := len(raw) > len("{}") && (raw[0] == '{' || raw[0] == '[')
	switch {
	case len(lines) == 1 && !nested:
		all.add(sign, "%s%s: %s", fieldIndent, path, lines[0])
	case lines != nil:
		all.add(sign, "%s%s:", fieldIndent, path)
		for _, text := range lines {
			all.add(sign, "%s  %s", fieldIndent, text)
		}
	}
}

func (all *diffLines) lineDiff(before, after []string) {
	const headerLines = 2
	unified := strings.Split(strings.TrimSuffix(udiff.Unified("", "", strings.Join(before, "\n")+"\n", strings.Join(after, "\n")+"\n"), "\n"), "\n")
	for i, text := range unified[min(headerLines, len(unified)):] {
		switch {
		case !strings.HasPrefix(text, "@@"):
			all.add(rune(text[0]), "%s  %s", fieldIndent, text[1:])
		case i > 0:
			all.add(' ', "%s  ...", fieldIndent)
		}
	}
}

var signColours = map[rune]console.Colour{'+': console.Green, '-': console.Red, '~': console.Yellow, '!': console.Magenta, '#': console.Bold}

func (all diffLines) printTo(w io.Writer, inColour bool) error { return all.text(inColour).PrintTo(w) }

// text lets a terminal wrap the headings and the warnings. The other lines quote objects, and stay whole.
func (all diffLines) text(inColour bool) *console.Buffer {
	var out console.Buffer
	for _, l := range all {
		if l.Sign == '#' || l.Sign == '!' {
			out.Linef("%s", l)
		} else {
			out.Verbatimf("%s", l)
		}
		if inColour {
			out.PaintLast(signColours[l.Sign])
		}
	}
	return &out
}
