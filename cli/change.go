package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

const (
	deployTimeout  = 15 * time.Minute
	removalTimeout = 5 * time.Minute
)

// change holds the flags that the changing commands share.
type change struct {
	timeout    time.Duration
	retries    int
	retryDelay time.Duration
	message    string
}

func (c *change) addFlags(flags *pflag.FlagSet, timeout time.Duration) {
	flags.DurationVar(&c.timeout, "timeout", timeout, "time allowed for each try at a chart")
	flags.IntVar(&c.retries, "retries", 4, "how often a failing finalizer step is tried again")
	flags.DurationVar(&c.retryDelay, "retry-delay", 2*time.Second, "pause between the tries of a finalizer step")
	flags.StringVarP(&c.message, "message", "m", "", "a note to record with the operation")
}

func (c *change) request() (operation.Request, error) {
	switch {
	case c.timeout <= 0:
		return operation.Request{}, usagef("--timeout must be more than zero, such as 5m")
	case c.retries < 0 || c.retryDelay < 0:
		return operation.Request{}, usagef("--retries and --retry-delay must not be negative")
	}
	return operation.Request{
		Policy:  events.Policy{Timeout: events.Duration(c.timeout), Retries: c.retries, RetryDelay: events.Duration(c.retryDelay)},
		Message: c.message,
	}, nil
}

// changeKnown runs an operation that needs consent on a package that is already there.
func (a *app) changeKnown(c change, name, verb string, run func(context.Context, *operation.Runner, operation.Request) (operation.Result, error)) error {
	req, err := c.request()
	if err != nil {
		return err
	}
	if !a.yes && !term.IsTerminal(int(os.Stdin.Fd())) {
		return usagef("there is no terminal to ask on; pass --yes to %s %s", verb, name)
	}
	ctx, runner, err := a.runner()
	if err != nil {
		return err
	}
	if req.Site, req.Key, err = a.find(ctx, runner, name); err != nil {
		return err
	}
	runner.Opened, req.Confirm = a.ensureDaemon, a.confirm(verb, req)
	result, err := run(ctx, runner, req)
	return a.report(err, result)
}

// confirm shows the steps, with each command in full, and asks.
func (a *app) confirm(verb string, req operation.Request) func([]events.Step) error {
	if a.yes {
		return nil
	}
	return func(steps []events.Step) error {
		if !term.IsTerminal(int(os.Stdin.Fd())) {
			return usagef("it would run commands that came from the cluster, and there is no terminal to ask on; pass --yes")
		}
		a.progress.Notice(fmt.Sprintf("To %s %s in %s (context %s), decklog will:\n%s",
			verb, req.Key.Slug(), req.Site.Target.Server, req.Site.Target.Context, view.Steps(steps)))
		fmt.Fprint(os.Stderr, "Go ahead? [y/N] ")
		answers := make(chan string, 1)
		go func() {
			line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
			answers <- strings.ToLower(strings.TrimSpace(line))
		}()
		select {
		case answer := <-answers:
			if answer == "y" || answer == "yes" {
				return nil
			}
		case <-a.interrupts.once.Done():
			a.progress.Notice("")
		}
		return usagef("not confirmed, so nothing was changed")
	}
}

// report prints how operations ended, and returns an error unless all succeeded.
func (a *app) report(err error, results ...operation.Result) error {
	if errors.Is(err, operation.ErrLeftOpen) {
		return a.handOver(err)
	}
	if len(results) == 0 || results[0].Package == nil || err != nil && results[0].Operation == nil {
		return err
	}

	outcome := view.NewOutcome(results)
	var printErr error
	if a.json() {
		printErr = view.JSON(a.stdout, outcome)
	} else {
		printErr = outcome.Print(a.stdout)
	}
	if printErr != nil {
		a.progress.Notice("warning: the result could not be printed: " + printErr.Error())
	}
	if err == nil && !outcome.Succeeded {
		return errReported
	}
	return err
}

// handOver says who will finish an operation that this process has left open.
func (a *app) handOver(err error) error {
	next := "The daemon tries to finish it; if `decklog status` shows it blocked, remove the cause and run `decklog recover`"
	if errors.Is(err, context.Canceled) {
		err, next = operation.ErrLeftOpen, "The daemon takes over; `decklog status` shows how far it is"
	}
	if a.ensureDaemon(); a.noDaemon {
		next = "`decklog recover`, or the next command on the package, will finish it"
	}
	return fmt.Errorf("%w\n%s", err, next)
}
