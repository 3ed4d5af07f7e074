package console

import (
	"regexp"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/mitchellh/go-wordwrap"
)

var (
	// margin matches what stands to the left of a line's text: its indent, a bullet, or labels that are set off by several spaces.
	margin = regexp.MustCompile(`^(?:.{0,30}  +|[A-Z][a-z]+(?: [a-z]+)?: )?(?:[-!] +)?`)
	// unbroken matches a time with its date, and what a user may copy and run: text in backquotes, or a command that follows a colon and ends its line.
	unbroken = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:|` + "`[^`]*`" + `|(?:^|: )(?:decklog|helm|kubectl) .*`)
)

// glue stands for a space at which no line may break. [Sanitize] has left none in the text.
const glue = "\x00"

// Wrap breaks each line of a text between its words, so that it fits a number of columns. Zero is no limit.
// The rest of a line is indented to where its text began. Neither a word nor a command is ever broken,
// as half a command that is copied and run can act on the wrong cluster.
func Wrap(text string, width int) string {
	if width <= 0 || len(text) <= width {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if runewidth.StringWidth(line) > width {
			lines[i] = wrapLine(line, width)
		}
	}
	return strings.Join(lines, "\n")
}

func wrapLine(line string, width int) string {
	left := margin.FindString(line)
	indent := runewidth.StringWidth(left)
	if indent > width/2 {
		left, indent = "", 0
	}
	wrapped := wordwrap.WrapString(withGlue(line[len(left):]), uint(width-indent))
	return left + strings.NewReplacer("\n", "\n"+strings.Repeat(" ", indent), glue, " ").Replace(wrapped)
}

func withGlue(text string) string {
	return unbroken.ReplaceAllStringFunc(text, func(found string) string {
		words := strings.TrimPrefix(found, ": ")
		return found[:len(found)-len(words)] + strings.ReplaceAll(words, " ", glue)
	})
}
