package help

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// The keys of a command's annotations. A list of groups has a line for each: the heading, a tab, and the members' names.
const (
	commandGroupsKey = "help-command-groups"
	flagGroupsKey    = "help-flag-groups"
	// globalUsageKey is followed by the name of a global flag.
	globalUsageKey = "help-global-usage-"
)

// Group is some flags or commands under a heading.
type Group[T any] struct {
	Heading string
	Members []T
}

// AddCommands adds subcommands to parent, whose help lists them under the heading in the order given.
func AddCommands(parent *cobra.Command, heading string, commands ...*cobra.Command) {
	parent.AddCommand(commands...)
	var names []string
	for _, command := range commands {
		names = append(names, command.Name())
	}
	declareGroup(parent, commandGroupsKey, heading, names)
}

// GroupFlags has a command's help list the named flags under the heading, after the groups that were declared before.
// A flag that several groups name is listed in the first, and the flags that none names come last.
// The groups of the root command are those of the global flags.
func GroupFlags(cmd *cobra.Command, heading string, names ...string) {
	declareGroup(cmd, flagGroupsKey, heading, names)
}

// ExplainGlobalFlag has a command's help list a global flag among the command's own, with a usage
// that says what the flag means for this command.
func ExplainGlobalFlag(cmd *cobra.Command, name, usage string) {
	annotate(cmd, globalUsageKey+name, usage)
}

// DeclaredFlags returns the names that were given to [GroupFlags] for a command.
func DeclaredFlags(cmd *cobra.Command) (names []string) {
	for _, group := range declaredGroups(cmd, flagGroupsKey) {
		names = append(names, group.Members...)
	}
	return names
}

func annotate(cmd *cobra.Command, key, value string) {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[key] = value
}

func declareGroup(cmd *cobra.Command, key, heading string, names []string) {
	annotate(cmd, key, cmd.Annotations[key]+heading+"\t"+strings.Join(names, " ")+"\n")
}

func declaredGroups(cmd *cobra.Command, key string) (groups []Group[string]) {
	for line := range strings.Lines(cmd.Annotations[key]) {
		heading, names, _ := strings.Cut(line, "\t")
		groups = append(groups, Group[string]{heading, strings.Fields(names)})
	}
	return groups
}

// arrange sorts items into the declared groups by their names, and leaves out the groups that stay empty.
// The remaining items form a last group, whose heading is made from the plural noun, such as "Flags".
func arrange[T any](declared []Group[string], items []T, nameOf func(T) string, noun string) (groups []Group[T]) {
	remaining := slices.Clone(items)
	for _, wanted := range declared {
		group := Group[T]{Heading: wanted.Heading}
		for _, name := range wanted.Members {
			if i := slices.IndexFunc(remaining, func(item T) bool { return nameOf(item) == name }); i >= 0 {
				group.Members = append(group.Members, remaining[i])
				remaining = slices.Delete(remaining, i, i+1)
			}
		}
		if len(group.Members) > 0 {
			groups = append(groups, group)
		}
	}
	if len(remaining) == 0 {
		return groups
	}
	if len(groups) > 0 {
		noun = "Other " + strings.ToLower(noun)
	}
	return append(groups, Group[T]{noun, remaining})
}
