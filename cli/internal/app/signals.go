package app

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/timescale"
)

// signalGrace is how long a command may go on after the first signal. An
// operation stops a little sooner with a message of its own; this bounds all other work.
var signalGrace = timescale.Of(12 * time.Second)

// signals turns signals into contexts. The handler stays for the life of
// the process, so that no signal can kill it between two writes.
type signals struct {
	// once ends at the first signal, with that signal's name as its cause.
	once context.Context
	// twice ends at the second, or [signalGrace] after the first.
	twice context.Context
	// first is the first signal received, or 0.
	first atomic.Int32
}

// WatchSignals takes over the process's signals. It must be called before any command runs.
func (a *App) WatchSignals() {
	// With a handler, a closed pipe is a failed write and not the end of a deploy.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	incoming := make(chan os.Signal, 2)
	signal.Notify(incoming, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(incoming, syscall.SIGHUP)
	}

	ctx := operation.OnSlowWait(context.Background(), a.Progress.Notice)
	once, first := context.WithCancelCause(ctx)
	twice, second := context.WithCancel(ctx)
	a.signals = &signals{once: once, twice: twice}
	go func() {
		received, _ := (<-incoming).(syscall.Signal)
		a.signals.first.Store(int32(received))
		first(errors.New(unix.SignalName(received)))
		select {
		case <-incoming:
		case <-time.After(signalGrace):
		}
		second()
	}()
}

// Context ends at the first signal. It is for all work but an operation's.
func (a *App) Context() context.Context { return a.signals.once }

// ProcessContext ends when the process must let go: at the second signal, or a while after the first.
func (a *App) ProcessContext() context.Context { return a.signals.twice }
