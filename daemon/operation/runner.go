// Package operation is the Go API that changes packages: it deploys, removes, rolls
// back and recovers them, and repairs what a cluster shows of them.
//
// Open a [Home], give it to a [Runner], and [Runner.Reach] a cluster. Each call
// then takes the package's file lock and its Lease, plans an operation, and
// carries it to its end, with every step on record before it is taken.
package operation

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
)

// Runner runs operations on behalf of one actor.
//
// The context of a call stands for the life of the process: when it ends, the
// call lets go at once and leaves its operation for recovery. To end an
// operation in good order, use Cancel.
type Runner struct {
	Home *Home
	// Actor defaults to [CurrentActor].
	Actor events.Actor
	// CIRun is the URL of the CI job that the actor runs in, if any.
	CIRun string
	// Signer, if set, signs the ledger's head at the end of each operation and of each
	// recovery. After other calls that append events, use [Runner.SignHead].
	Signer *signing.Signer
	// Progress, if set, hears what happens.
	Progress Progress
	// Waiting, if set, is told what a step waits for whenever that changes,
	// which is sooner and more often than it is recorded.
	Waiting func(step events.StepRef, what string)
	// Trace, if set, is the [cluster.Access.Trace] of each access that has none, those on record included.
	Trace func(line string)
	// Cancel, if set, cancels the operation under way when it ends. Its cause
	// is recorded as the way that the request came. Ten seconds after a cancel,
	// unless the actor is a daemon, the call leaves what remains for recovery.
	Cancel context.Context
	// LockTimeout limits the wait for another owner. Zero waits for ever.
	LockTimeout time.Duration
	// Opened, if set, is called once an operation is on disk and before it
	// acts: the time to make sure of a daemon.
	Opened func()
}

// Progress receives what a runner has to tell. Calls may be concurrent.
type Progress interface {
	// Event is called with each event that the runner has appended.
	Event(events.Event)
	// Notice is called with what is worth saying and not worth recording.
	Notice(string)
}

// OutputProgress is a [Progress] that takes what commands print many lines at a time. Any other gets each as a notice.
type OutputProgress interface {
	Progress
	// Output is called with some lines, and the text to put before each.
	Output(margin string, lines []string)
}

// CurrentActor returns the user that this process runs as, on this host.
func CurrentActor() events.Actor { return currentActor() }

var currentActor = sync.OnceValue(func() events.Actor {
	name := cmp.Or(os.Getenv("USER"), "uid "+strconv.Itoa(os.Getuid()))
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return events.Actor{User: name, Host: cmp.Or(host, "unknown")}
})

func (r *Runner) actor() events.Actor {
	if r.Actor == (events.Actor{}) {
		return CurrentActor()
	}
	return r.Actor
}

func (r *Runner) notice(text string) {
	if r.Progress != nil {
		r.Progress.Notice(text)
	}
}

func (r *Runner) output(margin string, lines []string) {
	if progress, ok := r.Progress.(OutputProgress); ok {
		progress.Output(margin, lines)
		return
	}
	for _, line := range lines {
		r.notice(margin + line)
	}
}

func (r *Runner) writer() home.Writer {
	w := home.Writer{Home: r.Home.internal(), Actor: r.actor(), Conceal: new(redact.Redactor).Conceal, Appended: func(events.Event) {}}
	if r.Progress != nil {
		w.Appended = r.Progress.Event
	}
	return w
}

func newID() string { return strings.ToLower(ulid.Make().String()) }

// untilCancelled returns a context for work that comes before any operation,
// which a cancel simply stops.
func (r *Runner) untilCancelled(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if r.Cancel == nil {
		return ctx, func() { cancel(nil) }
	}
	stop := func() { cancel(fmt.Errorf("cancelled by %w", context.Cause(r.Cancel))) }
	if r.Cancel.Err() != nil {
		stop()
	}
	unhook := context.AfterFunc(r.Cancel, stop)
	return ctx, func() {
		unhook()
		cancel(nil)
	}
}

// lockContext returns the context for waiting on another owner.
func (r *Runner) lockContext(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := r.untilCancelled(ctx)
	if r.LockTimeout == 0 {
		return ctx, stop
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.LockTimeout, fmt.Errorf("%w after %s", ErrLocked, r.LockTimeout))
	return ctx, func() {
		cancel()
		stop()
	}
}
