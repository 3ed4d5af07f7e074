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
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/perform"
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
		Short: "Show what a deploy would change, or what past deploys changed",
		Long: `Show what "decklog deploy SOURCE" with the same flags would add, change and delete in the
cluster, field by field and with secrets masked. For a single Helm chart, use "decklog install --diff".

The command changes nothing in the cluster. A source's onCreate actions do run on this machine, once you have
agreed to them.

With --from or --to, the argument is the name of a package, and the command compares two of its generations.
Each deploy and each rollback makes a generation. This comparison comes from the team's history if there is one,
and otherwise from this home's ledger. --full adds the fields' values, from Helm's records in the cluster.`,
		Example: `# See what a deploy would change
decklog diff ./shop

# Save the diff for review, and later deploy exactly that
decklog diff ./shop --prune --save shop.plan
decklog deploy ./shop --prune --plan shop.plan

# See what changed between two past deploys
decklog diff shop --from 3 --to 5`,
		Annotations: map[string]string{app.FormatsKey: flagset.Markdown},
		Args:        needs("a source or, with --from or --to, a package's name"),
		RunE:        func(cmd *cobra.Command, args []string) error { return app.AsUsageError(c.run(cmd, args)) },
	}
	flags := cmd.Flags()
	c.deploy.AddFlags(flags, &a.Yes)
	c.deploy.Apply.Diff.On = true
	c.deploy.Apply.Diff.AddFlags(flags)
	flags.IntVar(&c.from, "from", 0, "the `generation` to compare from, or 0 to compare with nothing (default the one before --to)")
	flags.IntVar(&c.to, "to", 0, "the `generation` to compare to (default the last)")
	flags.BoolVar(&c.full, "full", false, "also show the fields' values, which works while Helm still has both revisions")
	c.scope.AddTeamFlags(flags)
	cmd.MarkFlagsMutuallyExclusive("full", "all-clusters")
	cmd.MarkFlagsMutuallyExclusive("full", "paths-only")
	help.ExplainGlobalFlag(cmd, "output", "the `format` of the diff: table, json, yaml, or markdown for a pull request")
	help.GroupFlags(cmd, "Common flags", "set-variables", "values", "components", "namespace", "prune", "exit-code", "paths-only",
		"save", "output")
	help.GroupFlags(cmd, "Comparing generations", "from", "to", "full", "all-clusters", "local")
	groupDeployFlags(cmd)
	return cmd
}

// generationFlags are those of diff's own flags that go with a package's name.
var generationFlags = []string{"from", "to", "full", "all-clusters", "local", "exit-code", "paths-only"}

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
