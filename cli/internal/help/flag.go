package help

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Flag is a flag as the help shows it.
type Flag struct {
	Name string
	// Syntax is how the flag is typed, such as "-f, --values FILES".
	Syntax string
	// Text is the flag's usage, with its default.
	Text string
}

// GlobalFlags returns the flags that every command of cmd's tree takes.
func GlobalFlags(cmd *cobra.Command) []Group[Flag] {
	return arrangeFlags(cmd.Root(), visible(cmd.Root().PersistentFlags()))
}

func visible(set *pflag.FlagSet) (flags []Flag) {
	set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			flags = append(flags, describe(*flag))
		}
	})
	return flags
}

// ownFlags returns a command's own flags, and the global flags that it explains.
func ownFlags(cmd *cobra.Command) []Group[Flag] {
	if !cmd.HasParent() {
		return nil // the root's flags are the global ones
	}
	flags := visible(cmd.LocalFlags())
	cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
		if usage, ok := cmd.Annotations[globalUsageKey+flag.Name]; ok {
			explained := *flag
			explained.Usage = usage
			flags = append(flags, describe(explained))
		}
	})
	return arrangeFlags(cmd, flags)
}

func arrangeFlags(cmd *cobra.Command, flags []Flag) []Group[Flag] {
	return arrange(declaredGroups(cmd, flagGroupsKey), flags, func(flag Flag) string { return flag.Name }, "Flags")
}

// wholeMinutes matches a duration that Go spells with needless seconds, such as 15m0s.
var wholeMinutes = regexp.MustCompile(`^(\d+m)0s$`)

// describe words a flag. As in pflag, the word in back quotes in its usage names its value.
func describe(flag pflag.Flag) Flag {
	value, text := pflag.UnquoteUsage(&flag)
	if !strings.Contains(value, "=") { // a form such as key=value is shown as it is typed
		value = strings.ToUpper(value)
	}
	syntax := "--" + flag.Name
	if flag.Shorthand != "" {
		syntax = "-" + flag.Shorthand + ", " + syntax
	}
	switch {
	case value == "":
	case flag.NoOptDefVal != "":
		syntax += "[=" + value + "]"
	default:
		syntax += " " + value
	}
	isZero := slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue)
	if !isZero {
		text += " (default " + wholeMinutes.ReplaceAllString(flag.DefValue, "$1") + ")"
	}
	return Flag{Name: flag.Name, Syntax: syntax, Text: text}
}
