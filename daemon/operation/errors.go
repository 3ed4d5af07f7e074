package operation

import (
	"errors"
	"fmt"
	"runtime/debug"
)

var (
	// ErrLocked is wrapped when another owner still has the package after the lock timeout.
	ErrLocked = errors.New("still locked")
	// ErrInput is matched by errors that refuse a request before anything was changed.
	ErrInput = errors.New("bad input")
	// ErrLeftOpen is wrapped when an operation could not be brought to its end,
	// and stays in the ledger for recovery.
	ErrLeftOpen = errors.New("the operation is not finished")
)

type inputError struct{ error }

func (inputError) Is(target error) bool { return target == ErrInput }
func (e inputError) Unwrap() error      { return e.error }

// Refuse marks an error as [ErrInput] without changing its text.
func Refuse(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

func inputf(format string, args ...any) error { return Refuse(fmt.Errorf(format, args...)) }

// Safely turns a panic into an error, so that one package's trouble cannot end
// the process that serves the others.
func Safely(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in decklog: panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
