// Package badinput marks the errors that refuse a request before anything was changed.
package badinput

import (
	"errors"
	"fmt"
)

// Err is matched by every marked error.
var Err = errors.New("bad input")

// Mark returns an error that reads as err, and also matches [Err]. It returns nil for nil.
func Mark(err error) error {
	if err == nil {
		return nil
	}
	return marked{err}
}

// Errorf is [fmt.Errorf] for a marked error.
func Errorf(format string, args ...any) error { return Mark(fmt.Errorf(format, args...)) }

type marked struct{ error }

func (marked) Is(target error) bool { return target == Err }
func (e marked) Unwrap() error      { return e.error }
