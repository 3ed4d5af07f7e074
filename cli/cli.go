// Package cli is decklog's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
)

// Main runs a command line, less the program's name, and returns its exit code.
// It takes over the process's signals and its global loggers.
func Main(args []string) int {
	// Helm and client-go log values and request bodies, unredacted.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())

	a := &app{stdout: os.Stdout, progress: view.NewProgress(os.Stderr)}
	a.interrupts = watchSignals(operation.OnSlowWait(context.Background(), a.progress.Notice))
	root := newRootCommand(a)
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	a.progress.Close()
	if unsigned := a.finishSigning(); unsigned != nil {
		a.progress.Error("decklog: " + unsigned.Error())
		err = cmp.Or(err, errReported)
	}
	a.finishPublishing()
	a.releaseAccess()
	if err != nil && a.flags == nil {
		err = usagef("%w\nSee `%s --help`", err, cmd.CommandPath())
	}
	if err != nil && !errors.Is(err, errReported) && !isBrokenPipe(err) {
		a.progress.Error("decklog: " + err.Error() + repairHint(err))
	}
	return exitCode(err, a.interrupts.first())
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "decklog",
		Short: "Deploy packages of Helm charts, and never lose track of them",
		Long: `decklog deploys packages of Helm charts to Kubernetes and writes down each step
before it takes it. Whatever stops it, the ledger says what was under way, and
a daemon finishes the recording and the cleanup.`,
		Version:           buildVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error { return prepare(a, cmd, args) },
	}
	a.addOptions(root.PersistentFlags())
	root.SetGlobalNormalizationFunc(flagAliases)
	root.AddCommand(a.deployCommand(), a.installCommand(), newDiffCommand(a), newLedgerCommand(a), newDaemonCommand(a), newVersionCommand(a))
	for _, cmd := range []*cobra.Command{
		newRemoveCommand(a), newRollbackCommand(a), newCancelCommand(a), newRecoverCommand(a), newRebuildCommand(a),
		newListCommand(a), newStatusCommand(a), newFailedCommand(a), newHistoryCommand(a), newLogCommand(a), newDriftCommand(a),
	} {
		a.rate.addFlags(cmd.Flags())
		root.AddCommand(withHelmEnv(cmd))
	}
	a.logFlags.addLogFlags(root)
	completer{a}.addTo(root)
	return root
}

// prepare checks the command line and applies the environment, before any command runs.
func prepare(a *app, cmd *cobra.Command, args []string) error {
	if err := cmd.ValidateFlagGroups(); err != nil {
		return err
	}
	// An unset variable in a script must not select every package.
	if strings.Contains(cmd.Use, "PACKAGE") && slices.Contains(args, "") {
		return errors.New("the package's name is empty")
	}
	a.flags = cmd.Flags()
	var err error
	if a.zarfConfig, err = followZarfConfig(cmd, args); err != nil {
		return err
	}
	a.startLog(cmd)
	if a.zarfConfig.notice != "" {
		a.progress.Notice(a.zarfConfig.notice)
	}
	if err := a.checkOptions(cmd); err != nil {
		return err
	}
	a.given = a.access
	return followHelmEnv(a, cmd, args)
}

// needs requires one argument for each description, and lists the descriptions in its error.
func needs(what ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != len(what) {
			return fmt.Errorf("%s needs %s; arguments given: %d", cmd.Name(), strings.Join(what, " and "), len(args))
		}
		return nil
	}
}
