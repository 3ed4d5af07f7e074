// Package diag gives a source's errors and warnings their place: a file, and a line where there is one.
package diag

import (
	"bytes"
	"errors"
	"fmt"
)

// Position is a place in a file. Lines start at 1; 0 stands for the whole file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// RelativeTo describes p for a message about other, leaving out the file if they share it.
func (p Position) RelativeTo(other Position) string {
	if p.File == other.File {
		return fmt.Sprintf("on line %d", p.Line)
	}
	return "at " + p.String()
}

// Errorf returns an error that starts with p. Messages read "cause; what to try".
func (p Position) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// PositionOf returns the position of a byte of a file's text.
func PositionOf(file string, text []byte, offset int) Position {
	return Position{File: file, Line: 1 + bytes.Count(text[:offset], []byte("\n"))}
}

// maxErrors is how many errors of a list are shown.
const maxErrors = 20

// Errors collects a definition's errors, so that one run reports them all.
type Errors []error

// Addf adds an error that starts with a position.
func (errs *Errors) Addf(at Position, format string, args ...any) {
	*errs = append(*errs, at.Errorf(format, args...))
}

// Err joins the errors, one a line. It is nil if there are none.
func (errs Errors) Err() error {
	if len(errs) > maxErrors {
		return errors.Join(errors.Join(errs[:maxErrors]...), fmt.Errorf("and %d more", len(errs)-maxErrors))
	}
	return errors.Join(errs...)
}

// Warnings collects the warnings of one load.
type Warnings []string

// Add adds a warning that has no position.
func (w *Warnings) Add(message string) { *w = append(*w, message) }

// Addf adds a warning that starts with a position.
func (w *Warnings) Addf(at Position, format string, args ...any) {
	w.Add(at.String() + ": " + fmt.Sprintf(format, args...))
}
