package action

import (
	"bytes"
	"slices"
	"strings"
)

const (
	// A longer line is dropped whole: cut, it could split a secret and hide it from the redactor.
	maxLine  = 64 << 10
	keptSize = 4 << 10
)

// Output takes a command's output line by line, and keeps the end of it.
type Output struct {
	// Redact is applied to each line in turn, before it is shown or kept.
	Redact func(string) string
	// Show is given the lines that have come together.
	Show func(lines []string)

	partial  []byte
	overlong bool
	kept     []string
}

func (o *Output) Write(p []byte) (int, error) {
	lines := make([]string, 0, bytes.Count(p, []byte("\n")))
	for piece := range strings.Lines(string(p)) {
		o.overlong = o.overlong || len(o.partial)+len(piece) > maxLine
		if strings.HasSuffix(piece, "\n") {
			lines = append(lines, o.endLine(piece))
		} else if !o.overlong {
			o.partial = append(o.partial, piece...)
		}
	}
	o.pass(lines)
	return len(p), nil
}

// Tail ends the last line, and returns the last few kilobytes.
func (o *Output) Tail() string {
	if len(o.partial) > 0 || o.overlong {
		o.pass([]string{o.endLine("")})
	}
	return strings.Join(o.kept, "\n")
}

// endLine returns the line that a piece ends, redacted.
func (o *Output) endLine(piece string) string {
	line := "[a line too long to keep]"
	if !o.overlong {
		line = o.Redact(strings.TrimRight(strings.TrimSuffix(string(o.partial)+piece, "\n"), "\r"))
	}
	o.partial, o.overlong = o.partial[:0], false
	return line
}

func (o *Output) pass(lines []string) {
	if len(lines) == 0 {
		return
	}
	o.kept = append(o.kept, lines...)
	from, size := len(o.kept), 0
	for ; from > 0; from-- {
		line := o.kept[from-1]
		line = strings.ToValidUTF8(line[:min(len(line), keptSize-1)], "?")
		if size += len(line) + 1; size > keptSize {
			break
		}
		o.kept[from-1] = line
	}
	o.kept = slices.Delete(o.kept, 0, from)
	o.Show(lines)
}
