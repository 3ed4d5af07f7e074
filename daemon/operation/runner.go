// Package operation is the Go API that changes packages: it deploys, removes, rolls
// back and recovers them, and repairs what a cluster shows of them.
//
// Open a [Home], give it to a [Runner], and [Runner.Reach] a cluster. Each call
// then takes the package's file lock and its Lease, plans an operation, and
// carries it to its end, with every step on record before it is taken.
//
// The package only states the API. The work is done under daemon/internal, in the
// package that each method calls.
package operation

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"strconv"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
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
	// Reached, if set, is called with each cluster that [Runner.Reach] has contacted.
	Reached func(*Site)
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

// OnSlowWait returns a context under which notice is called with the reason for each slow wait outside the
// cluster: for the ledger's lock, the SSH agent, git, a credential helper, a post-renderer or a server.
// The packages load and signing heed it too.
func OnSlowWait(ctx context.Context, notice func(string)) context.Context {
	return stall.OnSlow(ledger.OnSlowLock(ctx, notice), notice)
}

// SignHead appends the Signer's signature of the ledger's newest event, and so of all before it.
// It does nothing without a Signer, and where that has signed them all. It goes ahead even after a cancel
// or the end of ctx, but then gives an SSH agent only a second.
func (r *Runner) SignHead(ctx context.Context) error {
	return r.caller().SignHead(ctx)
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

// caller returns the runner with its defaults filled in, as the packages that do the work take it.
func (r *Runner) caller() session.Caller {
	return session.Caller{
		Home: r.Home.Home, Actor: cmp.Or(r.Actor, CurrentActor()), CIRun: r.CIRun, Signer: r.Signer, Cancel: r.Cancel, LockTimeout: r.LockTimeout,
		Notice: r.notice, Output: r.output, Appended: r.appended, Waiting: r.Waiting, Trace: r.Trace, Opened: r.Opened,
	}
}

func (r *Runner) appended(e events.Event) {
	if r.Progress != nil {
		r.Progress.Event(e)
	}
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
