// Package console lays text out for a terminal: lines, lists, tables and colours. Recorded text may
// come from a chart or a cluster, so none of its control characters reaches the screen.
package console

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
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

// Line prints one line of text.
func Line(w io.Writer, format string, args ...any) error {
	var out Buffer
	out.Linef(format, args...)
	return out.PrintTo(w)
}

// Buffer gathers text, so that printing it is one write with one error.
type Buffer struct{ strings.Builder }

// Linef writes a line.
func (b *Buffer) Linef(format string, args ...any) {
	b.WriteString(Sanitize(fmt.Sprintf(format, args...)) + "\n")
}

// Table writes aligned rows, with a dash in each empty cell.
func (b *Buffer) Table(rows [][]string) {
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(OneLine(cell), "-")
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // writing to memory cannot fail
}

// List writes a heading and its items, or nothing if there are none.
func (b *Buffer) List(heading string, items []string) {
	if len(items) > 0 {
		b.Linef("%s", heading)
	}
	for _, item := range items {
		b.Linef("  - %s", item)
	}
}

// PrintTo writes all that was gathered.
func (b *Buffer) PrintTo(w io.Writer) error {
	_, err := io.WriteString(w, b.String())
	return err
}
