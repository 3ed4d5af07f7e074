package flagset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

// Events holds the flags that history and log share.
type Events struct {
	since, until flagvalue.Time
	actor        string
	eventType    string
	operation    string
	tail         int
	following    bool
}

// AddFlags adds the flags, whose help calls what the command shows by the plural noun things.
func (f *Events) AddFlags(flags *pflag.FlagSet, things string) {
	flags.Var(&f.since, "since", "only "+things+" from this time on: "+flagvalue.TimeForms)
	flags.Var(&f.until, "until", "only "+things+" up to this time")
	flags.StringVar(&f.actor, "actor", "", "only "+things+" by this `person`, user, user@host or Kubernetes user")
	flags.StringVar(&f.eventType, "type", "", "only "+things+" of this `type`, such as OperationFinished")
	flags.StringVar(&f.operation, "operation", "", "only the operation with this `id`")
	flags.IntVar(&f.tail, "tail", 0, "only the last `N` "+things+" that match the other filters; with --follow, 0 prints only new ones")
	flags.BoolVarP(&f.following, "follow", "f", false, "keep printing "+things+" as they happen; for JSON, use -o jsonl")
}

// Options checks the flags, and returns the events that they select.
func (f *Events) Options(a *app.App) (query.HistoryOptions, error) {
	opts := query.HistoryOptions{Since: f.since.Time, Until: f.until.Time, Actor: f.actor, Operation: f.operation, Follow: f.following}
	if a.Flags.Changed("tail") {
		opts.Tail = &f.tail
	}
	switch {
	case f.tail < 0:
		return opts, app.Usagef("--tail is a count, so it cannot be %d", f.tail)
	case f.following && (a.JSON() || a.Output == "html"):
		return opts, app.Usagef("--follow never ends, so it cannot print -o %s; use -o jsonl", a.Output)
	case !f.until.IsZero() && f.until.Before(f.since.Time):
		return opts, app.Usagef("--until is before --since, which leaves no time between them")
	case f.eventType == "":
		return opts, nil
	}
	types := events.Types()
	i := slices.IndexFunc(types, func(t events.Type) bool { return strings.EqualFold(string(t), f.eventType) })
	if i < 0 {
		return opts, app.Usagef("there is no event type %q; the types are %s", f.eventType, strings.Trim(fmt.Sprint(types), "[]"))
	}
	opts.Type = types[i]
	return opts, nil
}
