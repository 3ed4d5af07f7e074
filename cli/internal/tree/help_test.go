package tree

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/help"
)

func newRoot() *cobra.Command { return New(app.New("", io.Discard, io.Discard)) }

// forEachCommand runs a subtest for cmd and each command below it. Help topics are no commands.
func forEachCommand(t *testing.T, cmd *cobra.Command, test func(*testing.T, *cobra.Command)) {
	t.Run(cmd.CommandPath(), func(t *testing.T) { test(t, cmd) })
	for _, sub := range cmd.Commands() {
		if !sub.IsAdditionalHelpTopicCommand() {
			forEachCommand(t, sub, test)
		}
	}
}

var (
	// invocation matches decklog's arguments in a line of shell, up to a pipe, a redirection or the end of <(...).
	invocation = regexp.MustCompile(`(?m)(?:^|\()decklog\b((?:'[^']*'|"[^"]*"|[^|<>)'"\n])*)`)
	shellWord  = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
)

// parse reads arguments as running them would, and returns the command that they name.
func parse(arguments string) (*cobra.Command, error) {
	words := shellWord.FindAllString(arguments, -1)
	for i, word := range words {
		words[i] = strings.Trim(word, `'"`)
	}
	cmd, rest, err := newRoot().Find(words)
	if err != nil {
		return nil, err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return nil, err
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return nil, err
	}
	return cmd, cmd.ValidateArgs(cmd.Flags().Args())
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	forEachCommand(t, newRoot(), func(t *testing.T, cmd *cobra.Command) {
		shown := false
		for _, match := range invocation.FindAllStringSubmatch(strings.ReplaceAll(cmd.Example, "\\\n", ""), -1) {
			found, err := parse(match[1])
			require.NoError(t, err, match[0])
			assert.Contains(t, app.FormatsOf(found), found.Flag("output").Value.String(), match[0])
			shown = shown || strings.HasPrefix(found.CommandPath(), cmd.CommandPath())
		}
		assert.True(t, shown, "no example runs the command")
	})
}

func TestFaultyExamplesDoNotParse(t *testing.T) {
	for arguments, want := range map[string]string{
		"instal web ./chart":                    "unknown command",
		"ledger verfy":                          "unknown command",
		"install web ./chart --wiat":            "unknown flag",
		"install web":                           "arguments given: 1",
		"log --since yesterday":                 "a time looks like",
		"rollback shop --dry-run --if-failed":   "none of the others can be",
		"daemon --observe shop --listen :19464": "follow an equals sign",
	} {
		_, err := parse(arguments)
		assert.ErrorContains(t, err, want, arguments)
	}
}

func TestEveryCommandIsDescribed(t *testing.T) {
	forEachCommand(t, newRoot(), func(t *testing.T, cmd *cobra.Command) {
		assert.Regexp(t, `^[A-Z].*[^.]$`, cmd.Short)
		assert.Regexp(t, `\.$`, cmd.Long, "Long must be sentences")
	})
}

func TestHelpFitsTheTerminal(t *testing.T) {
	root := newRoot()
	topic, _, err := root.Find([]string{"flags"})
	require.NoError(t, err)
	fits := func(t *testing.T, cmd *cobra.Command) {
		for _, width := range []int{80, 120} {
			for line := range strings.SplitSeq(help.Text(cmd, width), "\n") {
				assert.LessOrEqual(t, len(line), width, line)
			}
		}
	}
	forEachCommand(t, root, fits)
	fits(t, topic)
}

func TestHelpListsEachFlagOnceAndNamesItsValue(t *testing.T) {
	forEachCommand(t, newRoot(), func(t *testing.T, cmd *cobra.Command) {
		groups := help.PageOf(cmd).Flags
		if !cmd.HasParent() {
			groups = help.GlobalFlags(cmd)
		}
		var listed []string
		for _, group := range groups {
			for _, flag := range group.Members {
				assert.NotContains(t, listed, flag.Name)
				assert.NotRegexp(t, ` (STRING|INT|UINT|FLOAT)\w*$`, flag.Syntax, "put the value's name in back quotes in the usage")
				listed = append(listed, flag.Name)
			}
		}
		assert.Subset(t, listed, help.DeclaredFlags(cmd), "a group names a flag that the help does not list")
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			assert.Equal(t, !flag.Hidden, slices.Contains(listed, flag.Name), flag.Name)
		})
	})
}

// run returns what a command line prints through cobra.
func run(t *testing.T, args ...string) string {
	var out strings.Builder
	root := newRoot()
	root.SetOut(&out)
	root.SetArgs(args)
	require.NoError(t, root.Execute())
	return out.String()
}

func TestHelpShowsExamplesAndOwnFlagsBeforeTheGlobalOnes(t *testing.T) {
	text := run(t, "install", "--help")
	assert.Regexp(t, `(?s)\nUsage:\n.*\nExamples:\n.*\nCommon flags:\n.*--values.*\nGlobal flags:\n`, text)
	assert.NotContains(t, text, "--nats")
	assert.Equal(t, text, run(t, "help", "install"))
	assert.Equal(t, text, run(t, "install", "-h"))
	assert.Contains(t, run(t, "help", "flags"), "--nats URL")
}

func TestGlobalFlagsInTheSummaryExist(t *testing.T) {
	_, summary, _ := strings.Cut(run(t, "version", "--help"), "Global flags:")
	names := regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(summary, -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		assert.NotNil(t, newRoot().PersistentFlags().Lookup(name[1]), name[0])
	}
}
