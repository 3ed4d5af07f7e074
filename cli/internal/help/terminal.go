package help

import (
	"cmp"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view/console"
)

const (
	// defaultWidth is for output that is not a terminal.
	defaultWidth = 80
	// minTextWidth keeps text readable on a very narrow terminal, at the price of overflowing it.
	minTextWidth = 20
	indent       = "  "
)

// flagsTopic is the name of the help topic that lists the global flags.
const flagsTopic = "flags"

// GlobalFlagsIntro introduces the list of the global flags.
const GlobalFlagsIntro = "Every command takes these flags, before or after its name."

const globalFlagsSummary = `Every command also takes --context, --kubeconfig, -n/--namespace, -o/--output, -y/--yes, --home and --debug. ` +
	`"decklog help flags" explains these, and lists the rest.`

// Install has every command of a tree print its help in this package's layout, and adds the topic "flags".
func Install(root *cobra.Command) {
	root.AddCommand(&cobra.Command{Use: flagsTopic, Short: "The flags that every command takes", Long: GlobalFlagsIntro})
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { _ = write(cmd.OutOrStdout(), cmd) }) // cobra takes no error here
	root.SetUsageFunc(func(cmd *cobra.Command) error { return write(cmd.OutOrStderr(), cmd) })
}

func write(w io.Writer, cmd *cobra.Command) error {
	_, err := io.WriteString(w, Text(cmd, cmp.Or(console.Width(w), defaultWidth)))
	return err
}

// Text returns a command's help, wrapped to a width. Examples are not wrapped, so that they can be copied.
func Text(cmd *cobra.Command, width int) string {
	page := PageOf(cmd)
	out := screen{width: width}
	out.wrap("", page.Intro)
	if cmd.Name() == flagsTopic {
		out.flags(GlobalFlags(cmd))
		return out.String()
	}
	out.verbatim("Usage", strings.Join(page.Usage, "\n"))
	out.verbatim("Examples", page.Example)
	out.commands(page.Commands)
	out.flags(page.Flags)
	out.paragraphs("Details", page.Details...)
	out.paragraphs("Global flags", globalFlagsSummary)
	if len(page.Commands) > 0 {
		out.WriteString("\n")
		out.wrap("", `"`+cmd.CommandPath()+` COMMAND --help" shows a command's examples and flags.`)
	}
	return out.String()
}

// screen gathers the sections of a help text.
type screen struct {
	strings.Builder
	width int
}

func (s *screen) heading(text string) { s.WriteString("\n" + text + ":\n") }

// wrap writes text after a prefix, and aligns its further lines with the first.
func (s *screen) wrap(prefix, text string) {
	wrapped := wordwrap.WrapString(text, uint(max(s.width-len(prefix), minTextWidth)))
	s.WriteString(prefix + strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", len(prefix))) + "\n")
}

func (s *screen) verbatim(heading, text string) {
	s.heading(heading)
	for line := range strings.SplitSeq(text, "\n") {
		s.WriteString(strings.TrimRight(indent+line, " ") + "\n")
	}
}

func (s *screen) paragraphs(heading string, paragraphs ...string) {
	for i, paragraph := range paragraphs {
		if i == 0 {
			s.heading(heading)
		} else {
			s.WriteString("\n")
		}
		s.wrap(indent, paragraph)
	}
}

func (s *screen) commands(groups []Group[*cobra.Command]) {
	writeColumns(s, groups, func(cmd *cobra.Command) (string, string) { return cmd.Name(), cmd.Short })
}

func (s *screen) flags(groups []Group[Flag]) {
	writeColumns(s, groups, func(flag Flag) (string, string) {
		if strings.HasPrefix(flag.Syntax, "--") {
			return "    " + flag.Syntax, flag.Text // the long names line up, with or without a short one
		}
		return flag.Syntax, flag.Text
	})
}

// writeColumns writes groups as two columns, of terms and their texts. The terms get up to a third of
// the screen, and the text of a longer term starts on the next line.
func writeColumns[T any](s *screen, groups []Group[T], cells func(T) (term, text string)) {
	termWidth := 0
	for _, group := range groups {
		for _, member := range group.Members {
			if term, _ := cells(member); len(term) <= s.width/3 {
				termWidth = max(termWidth, len(term))
			}
		}
	}
	margin := strings.Repeat(" ", len(indent)+termWidth+len(indent))
	for _, group := range groups {
		s.heading(group.Heading)
		for _, member := range group.Members {
			term, text := cells(member)
			if len(term) > termWidth {
				s.WriteString(indent + term + "\n")
				s.wrap(margin, text)
			} else {
				s.wrap(indent+term+margin[len(indent+term):], text)
			}
		}
	}
}
