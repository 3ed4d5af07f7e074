package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/decklog/decklog/daemon"
	"github.com/decklog/decklog/daemon/audit"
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

// ErrReported fails a command that has already said why.
var ErrReported = errors.New("failed")

// ExitCode returns the code for a command's error, given the first signal that it received, or 0.
func ExitCode(err error, signal syscall.Signal) int {
	switch {
	case err == nil:
		return exitDone
	case signal != 0:
		return exitSignal + int(signal)
	case errors.Is(err, ledger.ErrDamaged), errors.Is(err, projector.ErrUnreadable),
		errors.Is(err, mirror.ErrDiverged), errors.Is(err, audit.ErrUnproven):
		return exitDamaged
	case isBrokenPipe(err):
		return exitSignal + int(syscall.SIGPIPE)
	case errors.Is(err, operation.ErrLocked), errors.Is(err, operation.ErrOwned),
		errors.Is(err, ledger.ErrBusy), errors.Is(err, daemon.ErrServed):
		return exitLocked
	case errors.Is(err, operation.ErrInput), errors.Is(err, ledger.ErrNewerFormat):
		return exitUsage
	}
	return exitFailed
}

// isBrokenPipe reports whether the only error is that standard output was closed, as by `| head`.
func isBrokenPipe(err error) bool {
	failure, ok := err.(*fs.PathError) //nolint:errorlint // a wrapped one is part of another failure
	return ok && failure.Path == os.Stdout.Name() && errors.Is(failure, syscall.EPIPE)
}

// repairHint names the command that gets past an error, if its own text does not.
func repairHint(err error) string {
	switch {
	case errors.Is(err, audit.ErrDamagedCopy): // the home needs no repair
	case errors.Is(err, ledger.ErrDerived), errors.Is(err, projector.ErrUnreadable):
		return "\n`decklog rebuild` derives the index and the state from the events again."
	case errors.Is(err, ledger.ErrDamaged):
		return "\n`decklog ledger restore` repairs it from the mirror, and `decklog ledger restore FILE` from a backup. Both keep this file."
	case errors.Is(err, operation.ErrLocked):
		return "\nRun the command again once that has ended, or with a longer --lock-timeout."
	}
	return ""
}

// Usagef returns an error for bad usage or input, with nothing changed.
func Usagef(format string, args ...any) error { return operation.Refuse(fmt.Errorf(format, args...)) }

// AsUsageError gives an error the exit code for bad usage, unless it is [ErrReported] or a closed
// output. A comparison uses it, so that the exit code 1 only ever means "there are differences".
func AsUsageError(err error) error {
	if errors.Is(err, ErrReported) || isBrokenPipe(err) {
		return err
	}
	return operation.Refuse(err)
}
