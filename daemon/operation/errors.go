package operation

import (
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/takeover"
)

var (
	// ErrLocked is wrapped when another owner still has the package after the lock timeout.
	ErrLocked = home.ErrLocked
	// ErrInput is matched by errors that refuse a request before anything was changed.
	ErrInput = badinput.Err
	// ErrLeftOpen is wrapped when an operation could not be brought to its end,
	// and stays in the ledger for recovery.
	ErrLeftOpen = engine.ErrLeftOpen
	// ErrOwned is returned by [Runner.Recover] and [Runner.Abandon] for a package
	// that a live process is working on.
	ErrOwned = session.ErrOwned
	// ErrTemporary is matched by the errors of [Runner.Recover] that waiting may cure.
	ErrTemporary = takeover.ErrTemporary
)

// Refuse marks an error as [ErrInput] without changing its text.
func Refuse(err error) error { return badinput.Mark(err) }
