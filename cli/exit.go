package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/decklog/decklog/daemon"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// The exit codes. A signal N gives 128+N.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitLocked  = 3
	exitDamaged = 4
	exitSignal  = 128
)

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

func (a *app) exitCode(err error) int {
	switch signal := a.interrupts.first(); {
	case err == nil:
		return exitDone
	case signal != 0:
		return exitSignal + int(signal)
	case errors.Is(err, ledger.ErrDamaged), errors.Is(err, projector.ErrUnreadable),
		errors.Is(err, mirror.ErrDiverged), errors.Is(err, errUnproven):
		return exitDamaged
	case onlyUnread(err):
		return exitSignal + int(syscall.SIGPIPE)
	case errors.Is(err, operation.ErrLocked), errors.Is(err, operation.ErrOwned),
		errors.Is(err, ledger.ErrBusy), errors.Is(err, daemon.ErrServed):
		return exitLocked
	case errors.Is(err, operation.ErrInput), errors.Is(err, ledger.ErrNewerFormat):
		return exitUsage
	}
	return exitFailed
}

// onlyUnread reports whether all that went wrong is that the output's reader left, as head does.
func onlyUnread(err error) bool {
	failure, ok := err.(*fs.PathError) //nolint:errorlint // a wrapped one is part of a greater failure
	return ok && failure.Path == os.Stdout.Name() && errors.Is(failure, syscall.EPIPE)
}

// inCopy marks damage as being in something other than the home's ledger.
type inCopy struct{ error }

func (c inCopy) Unwrap() error { return c.error }

// repair names the command that mends the damage that an error reports, if any.
func repair(err error) string {
	switch {
	case errors.As(err, new(inCopy)):
	case errors.Is(err, ledger.ErrDerived), errors.Is(err, projector.ErrUnreadable):
		return "\n`decklog rebuild` derives the index and the state from the events again."
	case errors.Is(err, ledger.ErrDamaged):
		return "\n`decklog ledger restore` repairs it from the mirror, and `decklog ledger restore FILE` from a backup. Both keep this file."
	}
	return ""
}

func usagef(format string, args ...any) error { return operation.Refuse(fmt.Errorf(format, args...)) }

// aboutCopy gives an error from reading a backup, an export or the mirror its exit code and its source.
func aboutCopy(name string, err error) error {
	switch failure, _ := errors.AsType[*fs.PathError](err); {
	case errors.Is(err, ledger.ErrDamaged):
		return inCopy{fmt.Errorf("%s: %w", name, err)}
	case errors.Is(err, ledger.ErrNoCopy), errors.Is(err, ledger.ErrEmpty):
		return usagef("%s: %w", name, err)
	case failure != nil && failure.Path == name:
		return usagef("cannot read %s: %w", name, failure.Err)
	}
	return err
}
