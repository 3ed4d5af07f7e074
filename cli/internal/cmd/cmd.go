// Package cmd defines the commands, each in a file that is named as the command is typed.
// A command parses its flags, calls the Go API and prints the answer.
package cmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

// needs requires one argument for each description, and lists the descriptions in its error.
func needs(what ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != len(what) {
			return fmt.Errorf("%s needs %s; arguments given: %d", cmd.Name(), strings.Join(what, " and "), len(args))
		}
		return nil
	}
}

// subjectOf names the one package that a command works on, or counts the packages.
func subjectOf(keys []events.Key) string {
	if len(keys) == 1 {
		return phrase.Key(keys[0])
	}
	return phrase.Count(len(keys), "package")
}
