package console

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// Buffer gathers text, and lays it out once it is known where the text goes. Printing it is one write with one error.
type Buffer struct{ blocks []block }

// block is a part of a [Buffer]: a table, or else some text.
type block struct {
	table *Table
	text  string
	// isProse is set if the text may be wrapped.
	isProse bool
	// command follows the text on its line if it fits there, and otherwise on the next. It is never wrapped.
	command string
	colour  Colour
}

// Prose returns a Buffer that holds one line, as [Buffer.Linef] writes it.
func Prose(format string, args ...any) *Buffer {
	var out Buffer
	out.Linef(format, args...)
	return &out
}

// Line prints one line of text.
func Line(w io.Writer, format string, args ...any) error { return Prose(format, args...).PrintTo(w) }

// Linef writes a line that a terminal gets wrapped between its words.
func (b *Buffer) Linef(format string, args ...any) {
	b.blocks = append(b.blocks, block{text: Sanitize(fmt.Sprintf(format, args...)) + "\n", isProse: true})
}

// Verbatimf writes a line that is never wrapped, such as a command, a manifest or a chart's notes.
func (b *Buffer) Verbatimf(format string, args ...any) {
	b.blocks = append(b.blocks, block{text: Sanitize(fmt.Sprintf(format, args...)) + "\n"})
}

// PaintLast gives the line that was written last a colour.
func (b *Buffer) PaintLast(c Colour) { b.blocks[len(b.blocks)-1].colour = c }

// Write adds text that is neither sanitized nor wrapped.
func (b *Buffer) Write(text []byte) (int, error) {
	b.blocks = append(b.blocks, block{text: string(text)})
	return len(text), nil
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

// Instructions is like [Buffer.List], for items that may end with a command. What follows an item's first colon stays whole.
func (b *Buffer) Instructions(heading string, items []string) {
	if len(items) > 0 {
		b.Linef("%s", heading)
	}
	for _, item := range items {
		if words, command, found := strings.Cut(Sanitize(item), ": "); found && command != "" {
			b.blocks = append(b.blocks, block{text: "  - " + words + ":", isProse: true, command: command})
		} else {
			b.Linef("  - %s", item)
		}
	}
}

// Append adds all that another Buffer has gathered.
func (b *Buffer) Append(other *Buffer) { b.blocks = append(b.blocks, other.blocks...) }

// Replace replaces a text wherever it stands outside a table.
func (b *Buffer) Replace(text, with string) {
	for i := range b.blocks {
		b.blocks[i].text = strings.ReplaceAll(b.blocks[i].text, text, with)
	}
}

// String returns all that was gathered, with each line whole.
func (b *Buffer) String() string { return b.Fit(0) }

// Fit returns all that was gathered, fitted to a number of columns. Zero is no limit.
func (b *Buffer) Fit(width int) string {
	var out strings.Builder
	for _, block := range b.blocks {
		out.WriteString(block.fit(width))
	}
	return out.String()
}

func (b block) fit(width int) string {
	if b.table != nil {
		return b.table.fit(width)
	}
	text := b.text
	if b.isProse {
		text = Wrap(text, width)
	}
	switch {
	case b.command == "":
	case width <= 0 || runewidth.StringWidth(b.text+" "+b.command) <= width:
		text += " " + b.command + "\n"
	default:
		text += "\n    " + b.command + "\n"
	}
	if b.colour != 0 {
		return b.colour.Paint(strings.TrimSuffix(text, "\n"), true) + "\n"
	}
	return text
}

// PrintTo writes all that was gathered, fitted to w. Another Buffer gets it still to be laid out.
func (b *Buffer) PrintTo(w io.Writer) error {
	if outer, ok := w.(*Buffer); ok {
		outer.Append(b)
		return nil
	}
	_, err := io.WriteString(w, b.Fit(Width(w)))
	return err
}

// Width returns the number of columns of the terminal that w is, and zero for any other writer.
func Width(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}
