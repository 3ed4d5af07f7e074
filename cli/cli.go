// Package cli is decklog's command line.
package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// version is set by the linker.
var version string

// The exit codes. A signal N gives 128+N.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitLocked  = 3
	exitDamaged = 4
	exitSignal  = 128
)

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// Main runs a command line, less the program's name, and returns its exit code.
// It takes over the process's signals and its global loggers.
func Main(args []string) int {
	// Helm and client-go log values and request bodies, unredacted.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())

	a := &app{interrupts: watchSignals(), stdout: os.Stdout, progress: view.NewProgress(os.Stderr)}
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	a.progress.Close()
	a.finishPublishing()
	if err != nil && !a.started {
		err = usagef("%w\nSee `%s --help`", err, cmd.CommandPath())
	}
	if err != nil && !errors.Is(err, errReported) && !onlyUnread(err) {
		a.progress.Notice("decklog: " + err.Error() + repair(err))
	}
	return a.exitCode(err)
}

func (a *app) exitCode(err error) int {
	switch signal := a.interrupts.first(); {
	case err == nil:
		return exitDone
	case signal != 0:
		return exitSignal + int(signal)
	case errors.Is(err, ledger.ErrDamaged), errors.Is(err, projector.ErrUnreadable),
		errors.Is(err, mirror.ErrDiverged), errors.Is(err, errUnproven):
		return exitDamaged
	case onlyUnread(err):
		return exitSignal + int(syscall.SIGPIPE)
	case errors.Is(err, operation.ErrLocked), errors.Is(err, operation.ErrOwned),
		errors.Is(err, ledger.ErrBusy), errors.Is(err, daemon.ErrServed):
		return exitLocked
	case errors.Is(err, operation.ErrInput), errors.Is(err, ledger.ErrNewerFormat):
		return exitUsage
	}
	return exitFailed
}

// onlyUnread reports whether all that went wrong is that the output's reader left, as head does.
func onlyUnread(err error) bool {
	failure, ok := err.(*fs.PathError) //nolint:errorlint // a wrapped one is part of a greater failure
	return ok && failure.Path == os.Stdout.Name() && errors.Is(failure, syscall.EPIPE)
}

// inCopy marks damage as being in something other than the home's ledger.
type inCopy struct{ error }

func (c inCopy) Unwrap() error { return c.error }

// repair names the command that mends the damage that an error reports, if any.
func repair(err error) string {
	switch {
	case errors.As(err, new(inCopy)):
	case errors.Is(err, ledger.ErrDerived), errors.Is(err, projector.ErrUnreadable):
		return "\n`decklog rebuild` derives the index and the state from the events again."
	case errors.Is(err, ledger.ErrDamaged):
		return "\n`decklog ledger restore` repairs it from the mirror, and `decklog ledger restore FILE` from a backup. Both keep this file."
	}
	return ""
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "decklog",
		Short: "Deploy packages of Helm charts, and never lose track of them",
		Long: `decklog deploys packages of Helm charts to Kubernetes and writes down each step
before it takes it. Whatever stops it, the ledger says what was under way, and
a daemon finishes the recording and the cleanup.`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmd.ValidateFlagGroups(); err != nil {
				return err
			}
			a.started, a.flags = true, cmd.Flags()
			return a.checkOptions(cmd)
		},
	}
	a.addOptions(root.PersistentFlags())
	root.SetGlobalNormalizationFunc(flagAliases)
	root.AddCommand(
		a.deployCommand(), a.installCommand(), a.removeCommand(), a.rollbackCommand(), a.cancelCommand(),
		a.listCommand(), a.statusCommand(), a.failedCommand(), a.historyCommand(),
		a.recoverCommand(), a.rebuildCommand(), a.ledgerCommand(), a.daemonCommand(),
	)
	a.addCompletions(root)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

func usagef(format string, args ...any) error { return operation.Refuse(fmt.Errorf(format, args...)) }

// needs accepts exactly the arguments that it is told of, and names them to a user who gives others.
func needs(what ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != len(what) {
			return fmt.Errorf("%s needs %s; arguments given: %d", cmd.Name(), strings.Join(what, " and "), len(args))
		}
		return nil
	}
}
