// Package app holds what every command shares for the life of the process: the global
// flags, the home, signals, prompts, the output and the exit code.
package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/view/progress"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/daemon/team"
)

// App is the state of one command line.
type App struct {
	Options
	Version  string
	Stdout   io.Writer
	Progress *progress.Printer

	// The fields from here to Zarf are set by [App.Prepare].

	// Flags are the running command's.
	Flags *pflag.FlagSet
	// Given is the access as the flags alone give it, before Helm's environment and [App.SaveAccess].
	Given cluster.Access
	Log   progress.Options
	Zarf  compat.ZarfSettings

	// Helm is the part of Helm's environment that the command follows.
	Helm compat.HelmEnv
	// Home is nil until [App.OpenHome] has been called.
	Home *operation.Home

	logFlags logFlags
	signals  *signals
	// signer is nil until [App.Signer] has found a key.
	signer *signing.Signer
	// signatureDue is set if the ledger's head is to be signed before the command exits.
	signatureDue atomic.Bool
	// settled is set once the command has settled another ledger's operation.
	settled atomic.Bool
	// finishMirror is set while this process publishes.
	finishMirror func(context.Context) error
	// teams is set while this process publishes to the streams that it finds in clusters.
	teams *team.Publisher
	// local is set by [App.KeepLocal].
	local bool
	// shared is nil until [App.SharedMirror] has looked.
	shared *sharedMirror
	// unlockAccess is set once [App.SaveAccess] has run.
	unlockAccess func()
	// temporaryHome is a folder to delete at the end, if [App.Refresher] has made one.
	temporaryHome string
}

// New returns an App that writes results to stdout, and progress to stderr.
func New(version string, stdout, stderr io.Writer) *App {
	return &App{Version: version, Stdout: stdout, Progress: progress.New(stderr)}
}

// Prepare checks the command line and applies the environment, before the command runs.
func (a *App) Prepare(cmd *cobra.Command, args []string) (err error) {
	if err := cmd.ValidateFlagGroups(); err != nil {
		return err
	}
	// An unset variable in a script must not select every package.
	if strings.Contains(cmd.Use, "PACKAGE") && slices.Contains(args, "") {
		return errors.New("the package's name is empty")
	}
	a.Flags = cmd.Flags()
	if a.Zarf, err = compat.FollowZarfConfig(cmd, args); err != nil {
		return err
	}
	compat.FollowHelmLogEnv(cmd)
	a.startLog()
	if a.Zarf.Notice != "" {
		a.Progress.Defer(a.Zarf.Notice)
	}
	if err := a.complete(cmd); err != nil {
		return err
	}
	a.Given = a.Access
	return nil
}

// FollowHelm makes the command use Helm's environment.
func (a *App) FollowHelm(env compat.HelmEnv) (err error) {
	a.Helm = env
	a.Access, err = env.Access(a.Access, a.Rate)
	return err
}

// NamesCluster reports whether the command line asks for one cluster by name.
func (a *App) NamesCluster() bool { return a.Given.Context != "" || !a.Given.Overrides.IsZero() }

// Tool is the program and version that packages are recorded as deployed by.
func (a *App) Tool() string { return "decklog " + a.Version }

// Finish signs and publishes what a command has appended, prints its error, and returns the exit code.
func (a *App) Finish(cmd *cobra.Command, err error) int {
	a.Progress.Close()
	if unsigned := a.finishSigning(); unsigned != nil {
		a.Progress.Error("decklog: " + unsigned.Error())
		err = cmp.Or(err, ErrReported)
	}
	a.finishPublishing()
	a.releaseAccess()
	if a.temporaryHome != "" {
		_ = os.RemoveAll(a.temporaryHome)
	}
	if err != nil && a.Flags == nil {
		err = Usagef("%w\nSee `%s --help`", err, cmd.CommandPath())
	}
	if err != nil && !errors.Is(err, ErrReported) && !isBrokenPipe(err) {
		a.Progress.Error("decklog: " + err.Error() + repairHint(err))
	}
	return ExitCode(err, syscall.Signal(a.signals.first.Load()))
}
