package cli

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
)

// app is what all commands share: the global options, the output and the home.
type app struct {
	options
	logFlags   logFlags
	zarfConfig zarfConfig
	// log is what logFlags and the environment ask for.
	log view.LogOptions
	// given is the access as the flags alone give it, before Helm's environment and saveAccess.
	given      cluster.Access
	interrupts *interrupts
	stdout     io.Writer
	progress   *view.Progress

	home       *operation.Home
	signatures signatures
	// finishMirror is set while this process publishes.
	finishMirror func(context.Context) error
	// unlockAccess is set once saveAccess has run.
	unlockAccess func()
}

// openHome opens the home on its first call, and creates it if need be.
func (a *app) openHome() (*operation.Home, error) {
	if a.home != nil {
		return a.home, nil
	}
	dir, err := a.homePath()
	if err == nil {
		a.home, err = operation.OpenHome(a.interrupts.once, dir)
	}
	return a.home, err
}

// runner returns the runner of a command that appends events, and the context for
// its calls. The first signal cancels its operation, and the second ends the context.
func (a *app) runner() (context.Context, *operation.Runner, error) {
	if err := a.signatures.loadSigner(a.interrupts.once); err != nil {
		return nil, nil, err
	}
	home, err := a.openHome()
	if err != nil {
		return nil, nil, err
	}
	if err := unix.Access(home.Ledger.Path(), unix.W_OK); err != nil {
		return nil, nil, usagef("cannot write to %s: %w; make it writable, or choose another home with --home or DECKLOG_HOME", home.Ledger.Path(), err)
	}
	if err := a.saveAccess(); err != nil {
		return nil, nil, err
	}
	a.publish()
	return a.interrupts.twice, &operation.Runner{
		Home: home, Actor: operation.CurrentActor(), CIRun: ciRun(os.Getenv), Signer: a.signatures.signer,
		Progress: signedProgress{a.progress, &a.signatures.due}, Waiting: a.progress.Waiting, Trace: a.access.Trace,
		Cancel: a.interrupts.once, LockTimeout: a.lockTimeout,
	}, nil
}

// saveAccess keeps what the --kube-* flags say in the open home, where recovery
// finds it. From then on a.access names that file, and no argument need hold a token.
func (a *app) saveAccess() error {
	if a.unlockAccess != nil {
		return nil
	}
	a.unlockAccess = func() {}
	if a.access.Overrides.IsZero() {
		return nil
	}
	saved, unlock, err := a.home.SaveAccess(a.interrupts.once, a.access)
	if err == nil {
		a.access, a.unlockAccess = saved, unlock
	}
	return err
}

// releaseAccess deletes what this and earlier processes have saved, unless a recovery needs it.
func (a *app) releaseAccess() {
	if a.unlockAccess == nil {
		return
	}
	a.unlockAccess()
	if err := a.home.DeleteUnusedAccess(a.interrupts.twice); err != nil && a.interrupts.twice.Err() == nil {
		a.progress.Notice("warning: saved --kube-* settings were not deleted from the home: " + err.Error())
	}
}

// ensureDaemon starts a daemon, which finishes the operation if this process cannot.
func (a *app) ensureDaemon() {
	if a.noDaemon {
		return
	}
	program, err := os.Executable()
	if err == nil {
		cmd := exec.Command(program, "daemon", "--until-idle", "--home", a.home.Dir, "--state-namespace", a.stateNamespace)
		cmd.Env = slices.Concat(os.Environ(), natsEnvironment(a.nats), []string{signingEnvironment()})
		if c, err := cluster.Locate(a.access); err == nil {
			cmd.Args = append(cmd.Args, "--kubeconfig", c.Target.Kubeconfig, "--context", c.Target.Context)
		}
		err = daemon.Detach(a.home, cmd)
	}
	if err != nil {
		a.progress.Notice("warning: no daemon could be started, so run `decklog recover` if this is interrupted: " + err.Error())
	}
}
