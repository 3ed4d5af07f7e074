// Package cli is decklog's command line: [Main], the tree of commands, and its completion in a shell.
package cli

import (
	"io"
	"log"
	"os"
	"runtime/debug"
	"slices"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/cmd"
)

// version is set by the linker.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// Main runs a command line, less the program's name, and returns its exit code.
// It takes over the process's signals and its global loggers.
func Main(args []string) int {
	// Helm and client-go log values and request bodies, unredacted.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())

	a := app.New(buildVersion(), os.Stdout, os.Stderr)
	a.WatchSignals()
	root := newRootCommand(a)
	root.SetArgs(args)
	return a.Finish(root.ExecuteC())
}

func newRootCommand(a *app.App) *cobra.Command {
	// These are about packages that are on record, which install may have made.
	onRecord := []*cobra.Command{
		withHeapFloor(cmd.Remove(a)), withHeapFloor(cmd.Rollback(a)), cmd.Cancel(a), cmd.Recover(a), cmd.Rebuild(a),
		cmd.List(a), cmd.Status(a), cmd.Failed(a), cmd.History(a), cmd.Log(a), cmd.Drift(a),
	}
	root := &cobra.Command{
		Use:   "decklog",
		Short: "Deploy packages of Helm charts, and never lose track of them",
		Long: `decklog deploys packages of Helm charts to Kubernetes and writes down each step
before it takes it. Whatever stops it, the ledger says what was under way, and
a daemon finishes the recording and the cleanup.`,
		Version:       a.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(running *cobra.Command, args []string) error {
			if err := a.Prepare(running, args); err != nil || !slices.Contains(onRecord, running) {
				return err
			}
			return choose.FollowHelmEnv(a, args)
		},
	}
	root.AddCommand(withHeapFloor(cmd.Deploy(a)), withHeapFloor(cmd.Install(a)), withHeapFloor(cmd.Diff(a)), cmd.Ledger(a), cmd.Daemon(a), cmd.Version(a))
	for _, command := range onRecord {
		a.Rate.AddFlags(command.Flags())
		root.AddCommand(command)
	}
	a.AddFlags(root)
	completer{a}.addTo(root)
	return root
}
