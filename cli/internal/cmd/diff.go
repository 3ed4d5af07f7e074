package cmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/perform"
	"github.com/decklog/decklog/daemon/query"
)

type diffCommand struct {
	app      *app.App
	scope    *choose.Scope
	deploy   flagset.Deploy
	from, to int
	full     bool
}

// Diff returns `decklog diff`.
func Diff(a *app.App) *cobra.Command {
	c := &diffCommand{app: a, scope: &choose.Scope{App: a}}
	cmd := &cobra.Command{
		Use:   "diff SOURCE",
		Short: "Show what a deploy would change, or what past ones did",
		Long: `Show what "decklog deploy SOURCE" with the same flags would add, change and delete in
the cluster, field by field, with secrets masked. It changes nothing.

With --from or --to, the argument is a package's name, and two of its generations are
compared from the ledger alone. --full adds the fields' values, from Helm's records.`,
		Example:     "  decklog diff ./shop --prune --save shop.plan\n  decklog deploy ./shop --prune --plan shop.plan\n  decklog diff shop --from 3 --to 5",
		Annotations: map[string]string{app.FormatsKey: flagset.Markdown},
		Args:        needs("a source or, with --from or --to, a package's name"),
		RunE:        func(cmd *cobra.Command, args []string) error { return app.AsUsageError(c.run(cmd, args)) },
	}
	flags := cmd.Flags()
	c.deploy.AddFlags(flags, &a.Yes)
	c.deploy.Apply.Diff.On = true
	c.deploy.Apply.Diff.AddFlags(flags)
	flags.IntVar(&c.from, "from", 0, "the `generation` to compare from, or 0 for nothing (default the one before --to)")
	flags.IntVar(&c.to, "to", 0, "the `generation` to compare to (default the last)")
	flags.BoolVar(&c.full, "full", false, "compare generations with the fields' values, while Helm has both revisions")
	flags.BoolVar(&c.scope.AllClusters, "all-clusters", false, "look for the generations in every cluster in the ledger, without a kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("full", "all-clusters")
	cmd.MarkFlagsMutuallyExclusive("full", "paths-only")
	return cmd
}

// generationFlags are those of diff's own flags that go with a package's name.
var generationFlags = []string{"from", "to", "full", "all-clusters", "exit-code", "paths-only"}

func (c *diffCommand) run(cmd *cobra.Command, args []string) error {
	if !compat.ComparesGenerations(c.app.Flags) {
		err := perform.Deploy(c.app, &c.deploy, args[0])
		if _, missing := os.Stat(args[0]); err != nil && errors.Is(missing, fs.ErrNotExist) && !strings.Contains(args[0], "://") {
			return fmt.Errorf("%w\nTo compare the generations of a package, add --from or --to", err)
		}
		return err
	}
	var stray error
	c.app.Flags.Visit(func(f *pflag.Flag) {
		if !slices.Contains(generationFlags, f.Name) && cmd.Root().PersistentFlags().Lookup(f.Name) == nil {
			stray = app.Usagef("--%s is for a source, and --from and --to compare the generations of a package", f.Name)
		}
	})
	if stray != nil {
		return stray
	}
	if err := choose.FollowHelmEnv(c.app, args); err != nil {
		return err
	}
	return c.compareGenerations(args)
}

func (c *diffCommand) compareGenerations(args []string) error {
	var which query.Generations
	if c.app.Flags.Changed("from") {
		which.From = &c.from
	}
	if c.app.Flags.Changed("to") {
		which.To = &c.to
	}
	packages, err := c.scope.Packages(args)
	if err != nil {
		return err
	}
	p, err := choose.Package(args[0], packages, c.app.Helm)
	if err != nil {
		return err
	}
	ctx := c.app.Context()
	found, err := query.CompareGenerations(ctx, c.app.Home, p.Key, which)
	if err != nil {
		return err
	}
	if c.full && !p.Key.Local() {
		runner, err := c.app.Reader()
		if err != nil {
			return err
		}
		site, err := runner.Reach(ctx, c.app.Access)
		if err != nil {
			return err
		}
		if err := runner.DiffRevisions(ctx, site, p.Key, &found); err != nil {
			return err
		}
	}
	return perform.ShowDiff(c.app, c.deploy.Apply.Diff, found)
}
