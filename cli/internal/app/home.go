package app

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"

	"github.com/decklog/decklog/daemon"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
)

// OpenHome opens the home on its first call, and creates it if need be.
func (a *App) OpenHome() (*operation.Home, error) {
	if a.Home != nil {
		return a.Home, nil
	}
	dir, err := a.HomePath()
	if err == nil {
		a.Home, err = operation.OpenHome(a.Context(), dir)
	}
	return a.Home, err
}

// OpenWritableHome is like [App.OpenHome], and refuses a home that this process may not change.
func (a *App) OpenWritableHome() (*operation.Home, error) {
	home, err := a.OpenHome()
	if err != nil {
		return nil, err
	}
	return home, home.Writable()
}

// Runner returns the runner of a command that appends events, and the context for
// its calls. The first signal cancels its operation, and the second ends the context.
func (a *App) Runner() (context.Context, *operation.Runner, error) {
	return a.RunnerFor(true)
}

// Reader returns the runner of a command that appends nothing. It needs neither a signing key nor a writable home.
func (a *App) Reader() (*operation.Runner, error) {
	home, err := a.OpenHome()
	if err != nil {
		return nil, err
	}
	return &operation.Runner{
		Home: home, Actor: Actor(), CIRun: ciRun(os.Getenv),
		Progress: publishedProgress{signedProgress{a.Progress, &a.signatureDue, &a.settled}, a}, Waiting: a.Progress.Waiting, Trace: a.Access.Trace,
		Cancel: a.Context(), LockTimeout: a.lockTimeout, Reached: a.reached,
	}, nil
}

// RunnerFor is [App.Runner] or [App.Reader], for a command whose flags say whether it appends events.
func (a *App) RunnerFor(appends bool) (context.Context, *operation.Runner, error) {
	runner, err := a.Reader()
	if err != nil || !appends {
		return a.ProcessContext(), runner, err
	}
	if runner.Signer, err = a.Signer(); err != nil {
		return nil, nil, err
	}
	if err := a.Home.Writable(); err != nil {
		return nil, nil, err
	}
	if err := a.SaveAccess(); err != nil {
		return nil, nil, err
	}
	a.Publish()
	return a.ProcessContext(), runner, nil
}

// Refresher returns the runner that records what a cluster shows, for a query. A read-only
// home without a ledger is replaced by a temporary one, whose events are neither signed nor published.
func (a *App) Refresher() (*operation.Runner, error) {
	home, err := a.OpenHome()
	if err != nil {
		return nil, err
	}
	if home.Ledger.Exists() {
		_, runner, err := a.Runner()
		return runner, err
	}
	if a.temporaryHome, err = os.MkdirTemp("", "decklog-home-"); err != nil {
		return nil, errors.Join(home.Writable(), err)
	}
	if a.Home, err = operation.OpenHome(a.Context(), a.temporaryHome); err != nil {
		return nil, err
	}
	return a.Reader()
}

// SaveAccess keeps what the --kube-* flags say in the open home, where recovery
// finds it. From then on a.Access names that file, and no argument need hold a token.
func (a *App) SaveAccess() error {
	if a.unlockAccess != nil {
		return nil
	}
	a.unlockAccess = func() {}
	if a.Access.Overrides.IsZero() {
		return nil
	}
	saved, unlock, err := a.Home.SaveAccess(a.Context(), a.Access)
	if err == nil {
		a.Access = saved
		a.unlockAccess = unlock
	}
	return err
}

// releaseAccess deletes what this and earlier processes have saved, unless a recovery needs it.
func (a *App) releaseAccess() {
	if a.unlockAccess == nil {
		return
	}
	a.unlockAccess()
	if err := a.Home.DeleteUnusedAccess(a.ProcessContext()); err != nil && a.ProcessContext().Err() == nil {
		a.Warn("saved --kube-* settings were not deleted from the home: " + err.Error())
	}
}

// EnsureDaemon starts a daemon, which finishes the operation if this process cannot.
func (a *App) EnsureDaemon() {
	if a.NoDaemon {
		return
	}
	program, err := os.Executable()
	if err == nil {
		cmd := exec.Command(program, "daemon", "--until-idle", "--home", a.Home.Dir, "--state-namespace", a.StateNamespace)
		cmd.Env = slices.Concat(os.Environ(), natsEnvironment(a.Flags), []string{signingEnvironment()})
		if c, err := cluster.Locate(a.Access); err == nil {
			cmd.Args = append(cmd.Args, "--kubeconfig", c.Target.Kubeconfig, "--context", c.Target.Context)
		}
		err = daemon.Detach(a.Home, cmd)
	}
	if err != nil {
		a.Warn("no daemon could be started, so run `decklog recover` if this is interrupted: " + err.Error())
	}
}
