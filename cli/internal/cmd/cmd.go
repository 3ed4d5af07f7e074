// Package cmd defines the commands, each in a file that is named as the command is typed.
// A command parses its flags, calls the Go API and prints the answer.
package cmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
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
