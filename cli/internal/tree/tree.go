// Package tree puts decklog's commands together, with their groups in the help and their completion in a shell.
package tree

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/cmd"
	"github.com/decklog/decklog/cli/internal/help"
)

// New returns the root command, `decklog`.
func New(a *app.App) *cobra.Command {
	// onRecord marks a command as being about packages that are on record, which install may have made.
	// Such a command follows Helm's environment, and takes Helm's limits on requests.
	var followHelm []*cobra.Command
	onRecord := func(command *cobra.Command) *cobra.Command {
		a.Rate.AddFlags(command.Flags())
		followHelm = append(followHelm, command)
		return command
	}
	root := &cobra.Command{
		Use:   "decklog",
		Short: "Deploy packages of Helm charts, and never lose track of them",
		Long: `decklog deploys Helm charts, and packages of them, to Kubernetes. It writes each step to a
ledger before taking it, so a deploy that is cancelled or killed can be cleaned up, and you
can always see who changed what.`,
		Example: `# Install or upgrade a Helm chart, and wait until it is ready
decklog install web ./chart -n shop --create-namespace -f prod.yaml --wait

# See how it is doing, and undo the last upgrade
decklog status web
decklog rollback web`,
		Version:       a.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(running *cobra.Command, args []string) error {
			if err := a.Prepare(running, args); err != nil || !slices.Contains(followHelm, running) {
				return err
			}
			return choose.FollowHelmEnv(a, args)
		},
	}
	help.AddCommands(root, "Deploy and undo",
		withHeapFloor(cmd.Install(a)), withHeapFloor(cmd.Deploy(a)),
		onRecord(withHeapFloor(cmd.Rollback(a))), onRecord(withHeapFloor(cmd.Remove(a))), onRecord(cmd.Cancel(a)))
	help.AddCommands(root, "Compare", withHeapFloor(cmd.Diff(a)), onRecord(cmd.Drift(a)))
	help.AddCommands(root, "See what is deployed, and what happened",
		onRecord(cmd.List(a)), onRecord(cmd.Status(a)), onRecord(cmd.Failed(a)), onRecord(cmd.Log(a)), onRecord(cmd.History(a)),
		onRecord(cmd.Stats(a)))
	help.AddCommands(root, "Repair and maintain", onRecord(cmd.Recover(a)), onRecord(cmd.Rebuild(a)), cmd.Ledger(a), cmd.Daemon(a))
	root.AddCommand(cmd.Version(a))
	a.AddFlags(root)
	completer{a}.addTo(root)
	addBuiltins(root)
	help.Install(root)
	return root
}
