package cli

import (
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// addCompletions teaches the shell the arguments and flags of a tree of commands.
// It answers from the ledger and the kubeconfig, and contacts no cluster.
func (a *app) addCompletions(cmd *cobra.Command) {
	switch {
	case strings.Contains(cmd.Use, "PACKAGE"):
		cmd.ValidArgsFunction = a.offer(a.packageNames)
	case !strings.Contains(cmd.Use, " "):
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	flags := map[string]choices{
		"on-failure": fixed(events.Keep, events.Revert, events.RollBack),
		"type":       fixed(events.Types()...),
		"context":    a.contexts,
		"output":     func(cmd *cobra.Command, _ []string) []string { return formatsOf(cmd) },
	}
	if cmd.Name() == "remove" {
		flags["components"] = a.componentNames
	}
	for name, offered := range flags {
		if cmd.LocalFlags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, a.offer(offered)) // it fails only for a flag that is not there
		}
	}
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
}

// choices lists what may come next, given the arguments so far.
type choices func(cmd *cobra.Command, args []string) []string

func (a *app) offer(list choices) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		a.flags = cmd.Flags()
		// Names from the cluster are not to steer the shell.
		matching := slices.DeleteFunc(list(cmd, args), func(choice string) bool { return !strings.HasPrefix(choice, typed) || view.Plain(choice) != choice })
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

func (a *app) packageNames(cmd *cobra.Command, args []string) (names []string) {
	r := a.glance(nil)
	if r == nil || len(args) > 0 {
		return nil
	}
	summaries, _ := r.summaries(time.Time{})
	for _, p := range summaries {
		if p.Live || p.Unfinished || cmd.Name() == "history" {
			names = append(names, cobra.CompletionWithDesc(p.Key.Package, string(p.Phase)))
		}
	}
	return names
}

func (a *app) componentNames(_ *cobra.Command, args []string) (names []string) {
	r := a.glance(args)
	if r == nil || len(args) == 0 {
		return nil
	}
	packages, _ := r.packages(time.Time{})
	for _, p := range packages {
		for _, c := range p.Components {
			names = append(names, c.Name)
		}
	}
	return names
}

// glance returns the current cluster's record, or nil. A press of the tab key creates no home.
func (a *app) glance(args []string) record {
	dir, err := a.homePath()
	if _, missing := os.Stat(ledger.File(dir)); err != nil || missing != nil {
		return nil
	}
	a.progress = view.NewProgress(io.Discard)
	allClusters, _ := a.flags.GetBool("all-clusters")
	r, err := a.openRecord(query{allClusters: allClusters}, args)
	if err != nil {
		return nil
	}
	return r
}

func (a *app) contexts(*cobra.Command, []string) []string {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = a.access.Kubeconfig, nil
	config, err := rules.Load()
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(config.Contexts))
}
