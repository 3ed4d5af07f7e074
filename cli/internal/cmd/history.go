package cmd

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/report"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

type historyCommand struct {
	app     *app.App
	scope   *choose.Scope
	filters flagset.Events
}

// History returns `decklog history`.
func History(a *app.App) *cobra.Command {
	c := &historyCommand{app: a, scope: &choose.Scope{App: a, WholeStream: true}}
	cmd := &cobra.Command{
		Use:   "history [PACKAGE]",
		Short: "Show every recorded event, or export the events for an audit",
		Long: `Show the recorded events as sentences, grouped by operation: the team's if it has a shared
history, and otherwise this home's. For a shorter view, with one line for each operation, use "decklog log".

-o json and -o jsonl print the events exactly as they are stored, and -o csv prints them as a table. -o html
writes one page for an auditor: whether the record verifies, the totals, the packages by cluster, a chart of
deploys and failures, and each operation.`,
		Example: `decklog history shop --since 7d

# Watch the events as they happen
decklog history --follow --tail 0

# Write a report for an auditor
decklog history -o html > report.html`,
		Annotations: map[string]string{app.FormatsKey: "jsonl csv html"},
		Args:        cobra.MaximumNArgs(1),
		RunE:        c.run,
	}
	flags := cmd.Flags()
	c.scope.AddSourceFlags(flags)
	c.filters.AddFlags(flags, "events")
	help.ExplainGlobalFlag(cmd, "output", "the `format` of the history: table, json, jsonl, yaml, csv or html")
	help.GroupFlags(cmd, "Common flags", "since", "until", "tail", "follow", "output")
	help.GroupFlags(cmd, "Filters and sources", "actor", "type", "operation", "all-clusters", "local", "fleet")
	return cmd
}

func (c *historyCommand) run(_ *cobra.Command, args []string) error {
	opts, err := c.filters.Options(c.app)
	if err != nil {
		return err
	}
	c.scope.Report = c.app.JSON()
	r, err := c.scope.Reader(args)
	switch {
	case err == nil:
	case errors.Is(err, choose.ErrUnknownCluster) && opts.Follow:
		r = c.scope.FollowAllClusters(args)
	case c.app.Output == "csv", c.app.Output == "html":
		return err // an empty file would be no report
	default:
		return c.scope.AnswerUnknown(err)
	}
	ctx := c.app.Context()
	if len(args) > 0 && !opts.Follow {
		if err := choose.RequireKnown(ctx, r, args[0]); err != nil {
			return err
		}
	}

	opts.Masked = c.app.Output == "table" || c.app.Output == "html" || c.app.Output == "csv"
	var out eventPrinter
	switch c.app.Output {
	case "html":
		return c.writeHTML(r, opts)
	case "csv":
		opts.Origins = query.Origins{}
		sheet := report.NewCSV(c.app.Stdout, opts.Origins, opts.Follow)
		sheet.Clusters = c.scope.Clusters
		out = sheet
	case "table":
		sentences := view.NewHistory(c.app.Stdout, opts.Follow, c.scope.Team())
		sentences.Clusters = c.scope.Clusters
		out = sentences
	case "yaml":
		out = view.NewYAMLExport(c.app.Stdout)
	default:
		out = view.NewExport(c.app.Stdout, c.app.JSON())
	}
	// An export that nothing narrows is probably meant as a backup.
	isBackup := c.app.Output == "jsonl" && len(args) == 0 && !c.scope.Fleet && !filtersEvents(opts)
	switch {
	case isBackup && c.scope.Team():
		c.app.Progress.Notice("This exports the team's ledgers. For an export that can be restored as this home, add --local --all-clusters.")
	case isBackup && !c.scope.SeveralClusters():
		warn := sync.OnceFunc(func() {
			c.app.Warn("this leaves out some packages, so it cannot be restored; --all-clusters exports the whole ledger")
		})
		opts.Excluded = func(events.Event) { warn() }
	}
	return c.print(out, r.History(ctx, opts))
}

// filtersEvents reports whether options narrow or follow the events of the selected packages.
func filtersEvents(opts query.HistoryOptions) bool {
	byTime := !opts.Since.IsZero() || !opts.Until.IsZero()
	return byTime || opts.Actor != "" || opts.Type != "" || opts.Operation != "" || opts.Tail != nil || opts.Follow
}

// eventPrinter prints events in one of history's formats.
type eventPrinter interface {
	Print(events.Event) error
	Close() error
}

// print prints a log. After an error it still prints what is buffered, but
// leaves a JSON array unclosed, so that it cannot be taken for complete.
func (c *historyCommand) print(out eventPrinter, log iter.Seq2[events.Event, error]) error {
	printed := false
	for e, err := range log {
		if err != nil {
			if printed && !c.app.JSON() {
				_ = out.Close()
			}
			return err
		}
		if err := out.Print(e); err != nil {
			return err
		}
		printed = true
	}
	if context.Cause(c.app.Context()) != nil {
		return app.ErrReported
	}
	return out.Close()
}
