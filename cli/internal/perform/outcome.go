package perform

import (
	"context"
	"errors"
	"fmt"

	"github.com/decklog/decklog/cli/internal/advice"
	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
)

// showOutcome prints how operations ended, and returns an error unless all succeeded.
func showOutcome(a *app.App, err error, notes []view.Notes, results ...operation.Result) error {
	if errors.Is(err, operation.ErrLeftOpen) {
		return HandOver(a, err)
	}
	if len(results) == 0 || results[0].Package == nil {
		return err
	}
	if err != nil && results[0].Operation == nil {
		return err
	}

	outcome := newOutcome(a, notes, results)
	if printErr := app.Show(a, outcome, view.PrintOutcome); printErr != nil {
		a.Warn("the result could not be printed: " + printErr.Error())
	}
	if err != nil || outcome.Succeeded {
		return err
	}
	if a.JSON() || !a.Progress.Shares(a.Stdout) {
		a.Progress.Error("To see what failed: " + a.CommandOn("status", results[len(results)-1].Package.Key))
	}
	return app.ErrReported
}

func newOutcome(a *app.App, notes []view.Notes, results []operation.Result) view.Outcome {
	outcome := view.NewOutcome(results)
	if outcome.Succeeded {
		outcome.Notes = notes
	} else {
		outcome.Next = nextCommands(a, results[len(results)-1])
	}
	return outcome
}

// nextCommands says what to do after an operation has failed. The last step is a command to run.
func nextCommands(a *app.App, result operation.Result) []string {
	return advice.AfterCommand(result.Package, result.Operation, func(name string) string { return a.CommandOn(name, result.Package.Key) })
}

// HandOver starts a daemon if err says that this process has left an operation open, and adds
// to err who will finish the operation. It returns other errors unchanged.
func HandOver(a *app.App, err error) error {
	if !errors.Is(err, operation.ErrLeftOpen) {
		return err
	}
	a.EnsureDaemon()
	next := "The daemon tries to finish it; if `decklog status` shows it blocked, remove the cause and run `decklog recover`"
	if errors.Is(err, context.Canceled) {
		err = operation.ErrLeftOpen
		next = "The daemon takes over; `decklog status` shows how far it is"
	}
	if a.NoDaemon {
		next = "`decklog recover`, or the next command on the package, will finish it"
	}
	return fmt.Errorf("%w\n%s", err, next)
}
