package session

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
)

// Caller is on whose behalf sessions run, and who hears of them. Package operation documents the
// fields that its Runner has too.
type Caller struct {
	Home        *home.Home
	Actor       events.Actor
	CIRun       string
	Signer      *signing.Signer
	Cancel      context.Context
	LockTimeout time.Duration

	// Notice, Output and Appended are told of remarks, of what commands print and of new events. None may be nil.
	Notice   func(string)
	Output   func(margin string, lines []string)
	Appended func(events.Event)
	// Waiting, Trace and Opened may be nil.
	Waiting func(step events.StepRef, what string)
	Trace   func(line string)
	Opened  func()
}

// NewID returns the id for a new operation.
func NewID() string { return strings.ToLower(ulid.Make().String()) }

// Writer returns what appends events in the caller's name. It masks only what anyone can tell is a secret.
func (c Caller) Writer() home.Writer {
	return home.Writer{Home: c.Home, Actor: c.Actor, Conceal: new(redact.Redactor).Conceal, Appended: c.Appended}
}

// Access completes an access with the caller's ledger, and with its listeners where the access has none.
func (c Caller) Access(access cluster.Access) cluster.Access {
	access.Ledger = c.Home.Ledger.ID()
	if access.Waiting == nil {
		access.Waiting = func(what string) { c.Notice("waiting for " + what) }
	}
	if access.Trace == nil {
		access.Trace = c.Trace
	}
	return access
}

// Revisit is [site.Revisit] on the caller's behalf.
func (c Caller) Revisit(ctx context.Context, id string, known events.Target, access cluster.Access) (*site.Site, error) {
	ctx, stop := c.UntilCancelled(ctx)
	defer stop()
	return site.Revisit(ctx, id, known, c.Access(access))
}

// UntilCancelled returns a context for work that comes before any operation,
// which a cancel simply stops.
func (c Caller) UntilCancelled(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if c.Cancel == nil {
		return ctx, func() { cancel(nil) }
	}
	stop := func() { cancel(fmt.Errorf("cancelled by %w", context.Cause(c.Cancel))) }
	if c.Cancel.Err() != nil {
		stop()
	}
	unhook := context.AfterFunc(c.Cancel, stop)
	return ctx, func() {
		unhook()
		cancel(nil)
	}
}

// LockContext returns the context for waiting on another owner.
func (c Caller) LockContext(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := c.UntilCancelled(ctx)
	if c.LockTimeout == 0 {
		return ctx, stop
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.LockTimeout, fmt.Errorf("%w after %s", home.ErrLocked, c.LockTimeout))
	return ctx, func() {
		cancel()
		stop()
	}
}
