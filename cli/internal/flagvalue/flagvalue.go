// Package flagvalue holds the kinds of flag that pflag lacks.
package flagvalue

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Alias returns a hidden flag that sets the same value as another.
func Alias(flag *pflag.Flag, name string) *pflag.Flag {
	hidden := *flag
	hidden.Name, hidden.Hidden = name, true
	return &hidden
}

// Choice is a flag that takes one of some words, in any case.
type Choice struct {
	Value string
	Words []string
}

// String returns the chosen word.
func (c *Choice) String() string { return c.Value }

// Type names the value in the help.
func (*Choice) Type() string { return "string" }

// Set refuses any other word.
func (c *Choice) Set(text string) error {
	word := strings.ToLower(text)
	if !slices.Contains(c.Words, word) {
		return fmt.Errorf("use one of: %s", strings.Join(c.Words, ", "))
	}
	c.Value = word
	return nil
}

// File names a file. An empty name is an error, so that an unset variable in a script does not turn the flag off.
type File struct {
	Path  string
	Given bool
}

// Set refuses an empty name.
func (f *File) Set(path string) error {
	if path == "" {
		return errors.New("it needs a file's name")
	}
	f.Path, f.Given = path, true
	return nil
}

// String returns the name.
func (f *File) String() string { return f.Path }

// Type names the value in the help.
func (*File) Type() string { return "string" }
