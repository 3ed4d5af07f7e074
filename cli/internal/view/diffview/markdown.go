package diffview

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/diff"
)

// commentSize keeps a diff within the 65,536 characters of a comment on GitHub.
const commentSize = 60_000

// PrintMarkdown prints a diff for a comment on a pull request, with only those values that are known to be harmless.
// The releases share its limited size.
func PrintMarkdown(w io.Writer, d view.Diff) error {
	d = public(d)
	var out strings.Builder
	fmt.Fprintf(&out, "### %s\n\n", escapeMarkdown(phrase.Label(d.Name, d.Override)))
	if d.From != nil {
		fmt.Fprintf(&out, "From %s to %s.\n\n", escapeMarkdown(describeGeneration(*d.From)), escapeMarkdown(describeGeneration(*d.To)))
	}
	out.WriteString(totals(d) + "\n")

	shown := slices.DeleteFunc(slices.Clone(d.Releases), isQuiet)
	var warnings diffLines
	warnings.warn("", d.Warnings)
	for _, r := range shown {
		warnings.warn("", warningsOf(r))
	}
	if warnings != nil {
		out.WriteString("\n**Warnings**\n\n" + fenced(warnings, commentSize/6))
	}
	for _, list := range []diffLines{pushList(d.Pushes), commandList(d.Commands)} {
		if list != nil {
			out.WriteString("\n" + fenced(list, commentSize/12))
		}
	}
	const frame = 300 // what a section takes beside its lines
	for i, r := range shown {
		room := commentSize - out.Len()
		if room < 2*frame {
			fmt.Fprintf(&out, "\nThere is no room for %s.\n", phrase.Count(len(shown)-i, "more release"))
			break
		}
		objects := countObjects(r)
		fmt.Fprintf(&out, "\n<details>\n<summary>%s <b>%s</b>: %d added, %d changed, %d deleted</summary>\n\n%s\n</details>\n",
			r.Action, escapeMarkdown(releaseTitle(r)), objects[diff.Add], objects[diff.Change], objects[diff.Delete],
			fenced(releaseLines(r), max(room/(len(shown)-i)-frame, 0)))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

var (
	backticks = regexp.MustCompile("`+")
	markup    = regexp.MustCompile(`[^\pL\d ,.()/-]`)
)

// escapeMarkdown writes as entities all characters that could mean something, in Markdown or in HTML.
func escapeMarkdown(text string) string {
	return markup.ReplaceAllStringFunc(console.OneLine(text), func(char string) string { return fmt.Sprintf("&#%d;", []rune(char)[0]) })
}

// fenced puts as many lines as fit in a size into a block that none of them can end.
func fenced(lines diffLines, size int) string {
	var body strings.Builder
	for i, l := range lines {
		if body.Len()+len(l.String()) > size {
			fmt.Fprintf(&body, "... and %s; `decklog diff` shows all\n", phrase.Count(len(lines)-i, "more line"))
			break
		}
		body.WriteString(l.String() + "\n")
	}
	fence := "```"
	for _, run := range backticks.FindAllString(body.String(), -1) {
		fence = max(fence, run+"`")
	}
	return fence + "diff\n" + body.String() + fence + "\n"
}
