package app

import (
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
)

// SigningKeyVariable names the SSH key that signs the ledger's head.
const SigningKeyVariable = "DECKLOG_SIGNING_KEY"

// Signer reads the key that the environment names. It returns nil if that names none.
func (a *App) Signer() (_ *signing.Signer, err error) {
	if path := os.Getenv(SigningKeyVariable); path != "" && a.signer == nil {
		if a.signer, err = signing.LoadSignerContext(a.Context(), path); err != nil {
			return nil, Usagef("%s: %w", SigningKeyVariable, err)
		}
	}
	return a.signer, nil
}

// SignAtExit has the ledger's head signed before the command exits, even if no runner appends an event.
func (a *App) SignAtExit() { a.signatureDue.Store(true) }

// signingEnvironment returns the variable that passes the key to a daemon, which runs in another folder.
func signingEnvironment() string {
	path := os.Getenv(SigningKeyVariable)
	if path != "" {
		path, _ = filepath.Abs(path)
	}
	return SigningKeyVariable + "=" + path
}

// finishSigning signs what the command has appended outside operations, or failed to sign in one.
func (a *App) finishSigning() error {
	if a.settled.Load() && a.signer != nil && a.Context().Err() == nil {
		if err := a.recordInterruptions(); err != nil {
			a.Warn("the interrupted operation's unsigned events are not accounted for yet; a daemon with --settle and a key does that: " + err.Error())
		}
	}
	if !a.signatureDue.Load() || a.Home == nil {
		return nil
	}
	runner := &operation.Runner{Home: a.Home, Signer: a.signer, Cancel: a.Context()}
	return runner.SignHead(a.ProcessContext())
}

// recordInterruptions signs for how far the operations got that the command has settled.
func (a *App) recordInterruptions() error {
	ctx := a.MirrorContext()
	shared, found, err := a.SharedMirror(ctx)
	if err != nil || !found {
		return err
	}
	runner := &operation.Runner{Home: a.Home, Actor: Actor(), Signer: a.signer, Cancel: a.Context()}
	at, err := runner.Reach(ctx, a.Access)
	if err != nil {
		return err
	}
	return runner.RecordInterruptions(ctx, at, shared)
}

// signedProgress notes whether the last event that a runner has appended needs a signature, and whether any has ended a settling.
type signedProgress struct {
	operation.OutputProgress
	due, settled *atomic.Bool
}

func (p signedProgress) Event(e events.Event) {
	p.due.Store(e.Type != events.TypeHeadSigned)
	if e.EndsSettling() {
		p.settled.Store(true)
	}
	if e.Type != events.TypeHeadSigned {
		p.OutputProgress.Event(e)
	}
}
