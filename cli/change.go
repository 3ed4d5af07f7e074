package cli

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

const (
	deployTimeout  = 15 * time.Minute
	removalTimeout = 5 * time.Minute
	helmTimeout    = 5 * time.Minute
	defaultGrace   = 3 * time.Minute
)

// change holds the flags that the changing commands share.
type change struct {
	timeout    time.Duration
	grace      time.Duration
	minReady   time.Duration
	parallel   int
	retries    int
	retryDelay time.Duration
	historyMax historyMax
	deleteData bool
	message    string
	inputs     removalInputs
}

func (c *change) addFlags(flags *pflag.FlagSet, timeout time.Duration) {
	flags.DurationVar(&c.timeout, "timeout", timeout, "time allowed for each try at a chart")
	flags.DurationVar(&c.grace, "grace", defaultGrace, "how long a pod may crash, lack its config or fail to pull before its chart fails; 0 never fails early")
	flags.IntVar(&c.retries, "retries", 4, "how often a failing finalizer step, or a request of a push, is tried again")
	flags.DurationVar(&c.retryDelay, "retry-delay", 2*time.Second, "pause between those tries, which doubles in a push")
	flags.StringVarP(&c.message, "message", "m", "", "a note to record with the operation")
}

func (c *change) addMinReady(flags *pflag.FlagSet) {
	flags.DurationVar(&c.minReady, "min-ready", 0, "how long pods must stay ready, without a restart, before their chart counts as ready")
}

func (c *change) addDeleteData(flags *pflag.FlagSet) {
	flags.BoolVar(&c.deleteData, "delete-data", false, "delete the claims and volumes that the package is done with, and whatever owns them; otherwise they stay")
}

func (c *change) addParallel(flags *pflag.FlagSet, order string) {
	flags.IntVar(&c.parallel, "parallel", 0, "work on up to `N` components at once, "+order)
}

func (c *change) request() (operation.Request, error) {
	switch {
	case c.timeout <= 0:
		return operation.Request{}, usagef("--timeout must be more than zero, such as 5m")
	case c.grace < 0 || c.parallel < 0:
		return operation.Request{}, usagef("--grace and --parallel must not be negative")
	case c.minReady < 0 || c.minReady >= c.timeout:
		return operation.Request{}, usagef("--min-ready is %s; it must not be negative, and must be less than --timeout, which is %s", c.minReady, c.timeout)
	case c.retries < 0 || c.retryDelay < 0:
		return operation.Request{}, usagef("--retries and --retry-delay must not be negative")
	}
	req := operation.Request{
		Policy: events.Policy{
			Timeout: events.Duration(c.timeout), Grace: events.Duration(c.grace), MinReady: events.Duration(c.minReady), DeleteData: c.deleteData,
			Parallel: c.parallel, Retries: c.retries, RetryDelay: events.Duration(c.retryDelay), HistoryMax: int(c.historyMax),
		},
		Message: c.message,
	}
	err := c.inputs.addTo(&req)
	return req, err
}

// changeExisting finds a deployed package by its name, runs an operation on it with
// the user's consent, and prints the outcome.
func (c *change) changeExisting(a *app, name, verb string, run func(context.Context, *operation.Runner, operation.Request) (operation.Result, error)) error {
	req, err := c.request()
	if err != nil {
		return err
	}
	if !a.yes && !interactive() {
		return usagef("there is no terminal to ask on; pass --yes to %s %s", verb, name)
	}
	ctx, runner, err := a.runner()
	if err != nil {
		return err
	}
	req.Site, req.Key, err = a.find(ctx, runner, name)
	if err != nil {
		return err
	}
	if err := checkHelmEnv(a, &req); err != nil {
		return err
	}
	runner.Opened, req.Confirm = a.ensureDaemon, a.confirm(verb, req)
	result, err := run(ctx, runner, req)
	return a.printOutcome(err, nil, result)
}
