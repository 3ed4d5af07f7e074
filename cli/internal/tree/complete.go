package tree

import (
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/progress"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// completer completes command lines for the shell, from the ledger and the kubeconfig.
type completer struct{ app *app.App }

// addTo registers completions for the arguments and flags of a command and its subcommands.
func (c completer) addTo(cmd *cobra.Command) {
	switch {
	case strings.Contains(cmd.Use, "PACKAGE"):
		cmd.ValidArgsFunction = c.completionFunc(c.packageNames)
	case !strings.Contains(cmd.Use, " "):
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	flags := map[string]choices{
		"on-failure": fixed(events.Keep, events.Revert, events.RollBack),
		"type":       fixed(events.Types()...),
		"context":    c.contexts,
		"output":     func(cmd *cobra.Command, _ []string) []string { return app.FormatsOf(cmd) },
	}
	if cmd.Name() == "remove" {
		flags["components"] = c.componentNames
	}
	for name, list := range flags {
		if cmd.LocalFlags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, c.completionFunc(list)) // it fails only for a flag that is not there
		}
	}
	for _, sub := range cmd.Commands() {
		c.addTo(sub)
	}
}

// choices lists what may come next, given the arguments so far.
type choices func(cmd *cobra.Command, args []string) []string

func (c completer) completionFunc(list choices) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		c.app.Flags = cmd.Flags()
		// Names come from the cluster, so those with control characters are dropped.
		matching := slices.DeleteFunc(list(cmd, args), func(choice string) bool {
			return !strings.HasPrefix(choice, typed) || console.Sanitize(choice) != choice
		})
		return slices.Compact(matching), cobra.ShellCompDirectiveNoFileComp
	}
}

func fixed[T ~string](all ...T) choices {
	return func(*cobra.Command, []string) (words []string) {
		for _, word := range all {
			words = append(words, string(word))
		}
		return words
	}
}

func (c completer) packageNames(cmd *cobra.Command, args []string) (names []string) {
	r := c.existingReader(nil)
	if r == nil || len(args) > 0 {
		return nil
	}
	summaries, _ := r.Summaries(c.app.Context(), time.Time{})
	for _, p := range summaries {
		if p.Live || p.Unfinished || cmd.Name() == "history" || cmd.Name() == "log" || cmd.Name() == "stats" {
			names = append(names, cobra.CompletionWithDesc(p.Key.Package, string(p.Phase)))
		}
	}
	return names
}

func (c completer) componentNames(_ *cobra.Command, args []string) (names []string) {
	r := c.existingReader(args)
	if r == nil || len(args) == 0 {
		return nil
	}
	packages, _ := r.Packages(c.app.Context(), time.Time{})
	for _, p := range packages {
		for _, component := range p.Components {
			names = append(names, component.Name)
		}
	}
	return names
}

// existingReader returns a reader of the current cluster's packages, or nil. It prints nothing and creates no home.
func (c completer) existingReader(args []string) *query.Reader {
	dir, err := c.app.HomePath()
	if _, missing := os.Stat(ledger.File(dir)); err != nil || missing != nil {
		return nil
	}
	c.app.Progress = progress.New(io.Discard)
	allClusters, _ := c.app.Flags.GetBool("all-clusters")
	s := choose.Scope{App: c.app, AllClusters: allClusters}
	r, err := s.Reader(args)
	if err != nil {
		return nil
	}
	return r
}

func (c completer) contexts(*cobra.Command, []string) []string {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.app.Access.Kubeconfig
	rules.MigrationRules = nil
	config, err := rules.Load()
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(config.Contexts))
}
