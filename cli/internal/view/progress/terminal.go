package progress

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal is a screen whose last lines can be drawn again. It neither hides the
// cursor nor changes a mode, so there is nothing that a kill could leave wrong.
type terminal struct {
	file *os.File
	// drawn has the widths of the lines that the next drawing replaces.
	drawn []int
}

// terminalOf returns nil for a writer that cannot be drawn on.
func terminalOf(w io.Writer) *terminal {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || cmp.Or(os.Getenv("TERM"), "dumb") == "dumb" {
		return nil
	}
	return &terminal{file: file}
}

// inForeground reports whether the process is in the foreground. From the background,
// a drawing would wipe out what the user types.
func (t *terminal) inForeground() bool {
	group, err := unix.IoctlGetInt(int(t.file.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// size leaves out the last column, where terminals differ in wrapping, and the cursor's line.
func (t *terminal) size() (width, height int) {
	width, height, _ = term.GetSize(int(t.file.Fd()))
	return max(cmp.Or(width, 80)-1, 1), max(cmp.Or(height, 24)-1, 1)
}

// draw replaces the last drawing with some text that stays, and then some lines that the next replaces.
func (t *terminal) draw(permanent string, lines []line, inColour bool) {
	width, _ := t.size()
	up := 0
	for _, drawn := range t.drawn {
		up += 1 + max(drawn-1, 0)/(width+1) // a window that has shrunk has wrapped them
	}
	var out strings.Builder
	out.WriteString("\r")
	if up > 0 {
		fmt.Fprintf(&out, "\x1b[%dA", up)
	}
	// Erasing line by line keeps a terminal from taking it for a cleared screen, and scrolling that away.
	for text := range strings.Lines(permanent) {
		out.WriteString("\x1b[K" + strings.TrimSuffix(text, "\n") + " \x1b[K\n")
	}
	t.drawn = nil
	for _, l := range lines {
		out.WriteString(l.paint(inColour) + "\x1b[K\n")
		t.drawn = append(t.drawn, l.width())
	}
	_, _ = t.file.WriteString(out.String() + "\x1b[J")
}

// keepDrawing keeps the last drawing on the screen, so that the next starts below it.
func (t *terminal) keepDrawing() { t.drawn = nil }
