package cli

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
)

// flushTimeout is the most that NATS may add to a command's time.
const flushTimeout = 2 * time.Second

// app is the state of one command line.
type app struct {
	options
	interrupts *interrupts
	stdout     io.Writer
	progress   *view.Progress

	// started is set once the command line has been parsed, and flags with it.
	started bool
	flags   *pflag.FlagSet
	home    *operation.Home
	// stopMirror is set while this process publishes.
	stopMirror func()
}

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

// runner returns what a command that appends events works with. The first
// signal cancels its operation. Its calls take the context that the second ends.
func (a *app) runner() (context.Context, *operation.Runner, error) {
	home, err := a.openHome()
	if err != nil {
		return nil, nil, err
	}
	a.openMirror()
	return a.interrupts.twice, &operation.Runner{
		Home: home, Actor: actor(), Progress: a.progress, Cancel: a.interrupts.once, LockTimeout: a.lockTimeout,
	}, nil
}

func actor() events.Actor {
	name := cmp.Or(os.Getenv("USER"), "uid "+strconv.Itoa(os.Getuid()))
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return events.Actor{User: name, Host: cmp.Or(host, "unknown")}
}

// ensureDaemon makes sure that somebody will finish what this process may not.
func (a *app) ensureDaemon() {
	if a.noDaemon {
		return
	}
	program, err := os.Executable()
	if err == nil {
		cmd := exec.Command(program, "daemon", "--until-idle", "--home", a.home.Dir, "--state-namespace", a.stateNamespace)
		// The URL may hold a password, which an argument would show to everyone.
		cmd.Env = append(os.Environ(), "DECKLOG_NATS_URL="+a.nats)
		if c, err := cluster.Locate(a.access); err == nil {
			cmd.Args = append(cmd.Args, "--kubeconfig", c.Target.Kubeconfig, "--context", c.Target.Context)
		}
		err = daemon.Detach(a.home, cmd)
	}
	if err != nil {
		a.progress.Notice("warning: no daemon could be started, so run `decklog recover` if this is interrupted: " + err.Error())
	}
}

// openMirror publishes in the background to the server that --nats names,
// which a daemon that is already running may not know of.
func (a *app) openMirror() {
	if a.nats == "" || a.stopMirror != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	connected := make(chan *mirror.Mirror, 1)
	go func() {
		copier, err := mirror.Connect(a.home.Ledger, a.nats)
		if err != nil {
			a.progress.Notice("warning: " + err.Error())
		} else {
			copier.Run(ctx, slog.New(slog.DiscardHandler))
		}
		connected <- copier
	}()
	a.stopMirror = func() {
		cancel()
		ctx, cancel := context.WithTimeout(a.interrupts.twice, flushTimeout)
		defer cancel()
		var err error
		select {
		case copier := <-connected:
			if copier != nil {
				defer copier.Close()
				err = copier.Sync(ctx)
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			a.progress.Notice("warning: some events are not mirrored yet; the next command or daemon sends them: " + err.Error())
		}
	}
}

func (a *app) closeMirror() {
	if a.stopMirror != nil {
		a.stopMirror()
	}
}
