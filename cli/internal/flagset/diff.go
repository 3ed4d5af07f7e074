package flagset

import (
	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/daemon/operation"
)

// Markdown is the output format of a diff for a pull request.
const Markdown = "markdown"

// Diff holds the flags that diff and install --diff share.
type Diff struct {
	// On is set if the command is to show a diff, and change nothing.
	On        bool
	ExitCode  bool
	PathsOnly bool
	save      flagvalue.File
}

// AddFlags adds the flags.
func (f *Diff) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.ExitCode, "exit-code", false, "exit 1 if the diff has changes; an error then never exits 1")
	flags.BoolVar(&f.PathsOnly, "paths-only", false, "show which fields differ, but not their values")
	flags.Var(&f.save, "save", "save the diff as a plan in this `file`, for a later --plan")
}

// Check refuses the flags of a diff in a command that makes none.
func (f Diff) Check(output string) error {
	if !f.On && (f != Diff{} || output == Markdown) {
		return app.Usagef("--exit-code, --paths-only, --save and -o markdown need --diff")
	}
	return nil
}

// Options returns what the flags ask of a diff.
func (f Diff) Options(prune bool) operation.DiffOptions {
	opts := operation.DiffOptions{Prune: prune, PathsOnly: f.PathsOnly}
	if f.save.Given {
		opts.Save = func(content []byte) error { return writePlan(f.save.Path, content) }
	}
	return opts
}
