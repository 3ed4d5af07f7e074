package engine

import (
	"errors"
	"fmt"
)

var (
	// ErrLeftOpen is wrapped when an operation could not be brought to its end,
	// and stays in the ledger for recovery.
	ErrLeftOpen = errors.New("the operation is not finished")
	// ErrTakenOver is wrapped when another process of the same home has taken the package.
	ErrTakenOver = errors.New("another process has taken the package over")
	// ErrOverdue is wrapped when a try has not ended long after its timeout.
	ErrOverdue = errors.New("the API server is slow, or does not answer")
)

// TakenOver returns an [ErrTakenOver], given what shows it.
func TakenOver(evidence string) error {
	return fmt.Errorf("%w (%s), so this one stops; that happens if a lock file in the home's run folder is deleted, and those are never stale",
		ErrTakenOver, evidence)
}

// WithText returns an error that wraps cause and reads as text, such as the cause's own with its secrets masked.
func WithText(cause error, text string) error { return rewordedError{text, cause} }

type rewordedError struct {
	text  string
	cause error
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.cause }
