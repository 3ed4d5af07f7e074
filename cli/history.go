package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

type historyFlags struct {
	query
	since, until moment
	actor        string
	eventType    string
	operation    string
	follow       bool
}

func (a *app) historyCommand() *cobra.Command {
	var h historyFlags
	cmd := &cobra.Command{
		Use:         "history [PACKAGE]",
		Short:       "Show what happened, when, and who did it",
		Long:        "Show the ledger's events. -o json gives them as an array, and -o jsonl one to a line, exactly as stored.",
		Example:     "  decklog history shop --since 7d --type OperationFinished",
		Annotations: map[string]string{formatsKey: "jsonl"},
		Args:        cobra.MaximumNArgs(1),
		RunE:        func(_ *cobra.Command, args []string) error { return a.history(h, args) },
	}
	flags := cmd.Flags()
	h.addScope(flags)
	flags.Var(&h.since, "since", "only events from this time on: "+momentForms)
	flags.Var(&h.until, "until", "only events up to this time")
	flags.StringVar(&h.actor, "actor", "", "only events by this `user` or user@host")
	flags.StringVar(&h.eventType, "type", "", "only events of this type")
	flags.StringVar(&h.operation, "operation", "", "only the events of the operation with this `id`")
	flags.BoolVarP(&h.follow, "follow", "f", false, "go on printing events as they are appended")
	return cmd
}

func (a *app) history(h historyFlags, args []string) error {
	q := ledger.Query{Operation: h.operation}
	if h.eventType != "" {
		types := events.Types()
		i := slices.IndexFunc(types, func(t events.Type) bool { return strings.EqualFold(string(t), h.eventType) })
		if i < 0 {
			return usagef("there is no event type %q; the types are %s", h.eventType, strings.Trim(fmt.Sprint(types), "[]"))
		}
		q.Type = types[i]
	}
	if h.follow && a.json() {
		return usagef("--follow never ends, so it cannot print a JSON array; use -o jsonl")
	}
	f, err := a.scope(h.query, args)
	if errors.Is(err, errUnknownCluster) && h.follow {
		a.progress.Notice("This ledger knows nothing of the cluster yet, so it follows all clusters.")
	} else if err != nil {
		return a.answerUnknown(err)
	}
	if q.Package = f.Package; q.Package != "" && !h.follow {
		if err := a.mustKnow(f); err != nil {
			return err
		}
	}

	read := a.home.Ledger.Events
	if h.follow {
		read = a.home.Ledger.Follow
	}
	out := view.NewHistory(a.stdout, a.output)
	for e, err := range read(a.interrupts.once, q) {
		if err == nil && f.Matches(e.Key) && len(a.narrow([]events.Key{e.Key})) > 0 && h.matches(e) {
			err = out.Print(e)
		}
		if err != nil {
			return err
		}
	}
	if context.Cause(a.interrupts.once) != nil {
		return errReported
	}
	return out.Close()
}

func (h historyFlags) matches(e events.Event) bool {
	return !e.Time.Before(h.since.Time) && (h.until.IsZero() || !e.Time.After(h.until.Time)) &&
		(h.actor == "" || h.actor == e.Actor.User || h.actor == e.Actor.User+"@"+e.Actor.Host)
}
