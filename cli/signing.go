package cli

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
)

const signingKeyVariable = "DECKLOG_SIGNING_KEY"

// signatures is what a command needs to sign the events that it appends.
type signatures struct {
	// signer is nil until loadSigner has found a key.
	signer *signing.Signer
	// due is set if the head is to be signed before the command exits.
	due atomic.Bool
}

// loadSigner reads the key that the environment names, if it names one.
func (s *signatures) loadSigner(ctx context.Context) (err error) {
	path := os.Getenv(signingKeyVariable)
	if path == "" || s.signer != nil {
		return nil
	}
	if s.signer, err = signing.LoadSignerContext(ctx, path); err != nil {
		return usagef("%s: %w", signingKeyVariable, err)
	}
	return nil
}

// signingEnvironment returns the variable that passes the key to a daemon, which runs in another folder.
func signingEnvironment() string {
	path := os.Getenv(signingKeyVariable)
	if path != "" {
		path, _ = filepath.Abs(path)
	}
	return signingKeyVariable + "=" + path
}

// finishSigning signs what the command has appended outside operations, or failed to sign in one.
func (a *app) finishSigning() error {
	if !a.signatures.due.Load() || a.home == nil {
		return nil
	}
	runner := &operation.Runner{Home: a.home, Signer: a.signatures.signer, Cancel: a.interrupts.once}
	return runner.SignHead(a.interrupts.twice)
}

// signedProgress notes whether the last event that a runner has appended needs a signature.
type signedProgress struct {
	operation.OutputProgress
	due *atomic.Bool
}

func (p signedProgress) Event(e events.Event) {
	p.due.Store(e.Type != events.TypeHeadSigned)
	if e.Type != events.TypeHeadSigned {
		p.OutputProgress.Event(e)
	}
}
