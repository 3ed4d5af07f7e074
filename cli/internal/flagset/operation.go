// Package flagset holds the groups of flags that commands share. Each group checks its flags,
// and turns them into the requests and options of the Go API.
package flagset

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// The defaults of the flags for time.
const (
	DeployTimeout  = 15 * time.Minute
	RemovalTimeout = 5 * time.Minute
	helmTimeout    = 5 * time.Minute
	defaultGrace   = 3 * time.Minute
)

// Operation holds the flags that every command which starts an operation takes.
type Operation struct {
	timeout    time.Duration
	grace      time.Duration
	minReady   time.Duration
	parallel   int
	retries    int
	retryDelay time.Duration
	historyMax flagvalue.HistoryMax
	deleteData bool
	message    string
	// Removal is for the commands that may run onRemove actions.
	Removal RemovalInputs
}

// AddFlags adds the flags that apply to any operation.
func (f *Operation) AddFlags(flags *pflag.FlagSet, timeout time.Duration) {
	flags.DurationVar(&f.timeout, "timeout", timeout, "the time limit for each try at a chart, and for health checks")
	flags.DurationVar(&f.grace, "grace", defaultGrace, "how long a pod may crash, lack its config or fail to pull its image before its chart fails; 0 waits for --timeout")
	flags.IntVar(&f.retries, "retries", 4, "try a failing removal step, or a failing request of a push, up to `N` more times")
	flags.DurationVar(&f.retryDelay, "retry-delay", 2*time.Second, "the pause between the tries of --retries; in a push it doubles each time")
	flags.StringVarP(&f.message, "message", "m", "", "a `note` to record with the operation in the history")
}

// AddHistoryMax adds --history-max.
func (f *Operation) AddHistoryMax(flags *pflag.FlagSet) {
	flags.Var(&f.historyMax, "history-max", "keep the newest `N` revisions of a release; 0 keeps all")
}

// AddMinReady adds --min-ready.
func (f *Operation) AddMinReady(flags *pflag.FlagSet) {
	flags.DurationVar(&f.minReady, "min-ready", 0, "how long pods must stay ready, without a restart, before their chart counts as ready")
}

// AddDeleteData adds --delete-data.
func (f *Operation) AddDeleteData(flags *pflag.FlagSet) {
	flags.BoolVar(&f.deleteData, "delete-data", false, "delete the volume claims and volumes that the package no longer uses, and the objects that own them; without this flag they stay")
}

// AddParallel adds --parallel, whose help ends with the order of the components.
func (f *Operation) AddParallel(flags *pflag.FlagSet, order string) {
	flags.IntVar(&f.parallel, "parallel", 0, "work on up to `N` components at once, "+order)
}

// Request checks the flags, and returns what they ask for.
func (f *Operation) Request() (operation.Request, error) {
	switch {
	case f.timeout <= 0:
		return operation.Request{}, app.Usagef("--timeout must be more than zero, such as 5m")
	case f.grace < 0 || f.parallel < 0:
		return operation.Request{}, app.Usagef("--grace and --parallel must not be negative")
	case f.minReady < 0 || f.minReady >= f.timeout:
		return operation.Request{}, app.Usagef("--min-ready is %s; it must not be negative, and must be less than --timeout, which is %s", f.minReady, f.timeout)
	case f.retries < 0 || f.retryDelay < 0:
		return operation.Request{}, app.Usagef("--retries and --retry-delay must not be negative")
	}
	req := operation.Request{
		Policy: events.Policy{
			Timeout: events.Duration(f.timeout), Grace: events.Duration(f.grace), MinReady: events.Duration(f.minReady), DeleteData: f.deleteData,
			Parallel: f.parallel, Retries: f.retries, RetryDelay: events.Duration(f.retryDelay), HistoryMax: int(f.historyMax),
		},
		Message: f.message,
	}
	err := f.Removal.addTo(&req)
	return req, err
}

// AddConfirmShorthand adds -c, which is Zarf's short form of --confirm. A flag has
// room for one short form only, and that of --yes is taken.
func AddConfirmShorthand(flags *pflag.FlagSet, yes *bool) {
	flags.BoolVarP(yes, "c", "c", false, "")
	flags.Lookup("c").Hidden = true
}
