// Package console lays text out for a terminal: lines, lists, tables and colours. It fits them to the
// window of a terminal, and leaves each line whole for a pipe or a file. Recorded text may come from a chart
// or a cluster, so none of its control characters reaches the screen.
package console

import (
	"strings"
	"unicode"
)

// Sanitize replaces control characters other than newline and tab, so that recorded text cannot control the terminal.
func Sanitize(text string) string {
	ascii := 0 // most text is nothing else, and a command can print much of it
	for ascii < len(text) && (' ' <= text[ascii] && text[ascii] <= '~' || text[ascii] == '\n') {
		ascii++
	}
	if ascii == len(text) {
		return text
	}
	return text[:ascii] + strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text[ascii:])
}

// OneLine makes recorded text fit for a cell.
func OneLine(text string) string { return strings.Join(strings.Fields(Sanitize(text)), " ") }
