// Package help says what there is to tell of a command, as a [Page], and prints that for --help.
// The command reference and the man pages are made from the same pages.
//
// A command's Long is paragraphs with an empty line between them, which are wrapped anew. Its Example is
// shell text without indentation, which is printed as it is.
package help

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Page is the help of one command.
type Page struct {
	// Intro is the first paragraph of the command's Long, and Details are the others. Each is one line.
	Intro   string
	Details []string
	// Usage has a line for the command's name, and one for each alias.
	Usage    []string
	Example  string
	Commands []Group[*cobra.Command]
	// Flags are the command's own.
	Flags []Group[Flag]
}

// PageOf returns the help of a command.
func PageOf(cmd *cobra.Command) Page {
	text := paragraphs(cmd.Long)
	listed := slices.DeleteFunc(slices.Clone(cmd.Commands()), func(sub *cobra.Command) bool {
		return sub.Hidden || sub.IsAdditionalHelpTopicCommand()
	})
	return Page{
		Intro:    text[0],
		Details:  text[1:],
		Usage:    usageLines(cmd),
		Example:  cmd.Example,
		Commands: arrange(declaredGroups(cmd, commandGroupsKey), listed, (*cobra.Command).Name, "Commands"),
		Flags:    ownFlags(cmd),
	}
}

// paragraphs splits text at its empty lines, and joins the lines of each part. It returns at least one.
func paragraphs(text string) (all []string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		all = append(all, strings.Join(strings.Fields(paragraph), " "))
	}
	return all
}

func usageLines(cmd *cobra.Command) (lines []string) {
	arguments := strings.TrimPrefix(cmd.Use, cmd.Name())
	if cmd.HasSubCommands() {
		arguments += " COMMAND"
	}
	parents := strings.TrimSuffix(cmd.CommandPath(), cmd.Name())
	for _, name := range append([]string{cmd.Name()}, cmd.Aliases...) {
		lines = append(lines, parents+name+arguments+" [flags]")
	}
	return lines
}
