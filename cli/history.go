package cli

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/report"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

type historyCommand struct {
	scope
	eventFilters
}

func newHistoryCommand(a *app) *cobra.Command {
	c := &historyCommand{scope: scope{app: a, wholeStream: true}}
	cmd := &cobra.Command{
		Use:   "history [PACKAGE]",
		Short: "Show what happened, when, and who did it",
		Long: `Show the ledger's events as sentences, grouped by operation. -o json and -o jsonl
give them exactly as stored, -o csv as a table, and -o html as one page with
a timeline, the failures and the result of verifying the ledger.`,
		Example:     "  decklog history shop --since 7d --type OperationFinished\n  decklog history -o html > report.html",
		Annotations: map[string]string{formatsKey: "jsonl csv html"},
		Args:        cobra.MaximumNArgs(1),
		RunE:        c.run,
	}
	flags := cmd.Flags()
	c.addSourceFlags(flags)
	c.eventFilters.addFlags(flags, "events")
	return cmd
}

func (c *historyCommand) run(_ *cobra.Command, args []string) error {
	opts, err := c.historyOptions(&c.scope)
	if err != nil {
		return err
	}
	r, err := c.reader(args)
	switch {
	case err == nil:
	case errors.Is(err, errUnknownCluster) && c.following:
		r = c.followAllClusters(args)
	case c.output == "csv", c.output == "html":
		return err // an empty file would be no report
	default:
		return c.answerUnknown(err)
	}
	ctx := c.interrupts.once
	if len(args) > 0 && !c.following {
		if err := requireKnown(ctx, r, args[0]); err != nil {
			return err
		}
	}

	opts.Masked = c.output == "table" || c.output == "html" || c.output == "csv"
	var out eventPrinter
	switch c.output {
	case "html":
		return c.writeHTML(r, opts)
	case "csv":
		opts.Origins = query.Origins{}
		out = report.NewCSV(c.stdout, opts.Origins, c.following)
	case "table":
		out = view.NewHistory(c.stdout, c.following, c.fleet)
	case "yaml":
		out = &yamlEvents{w: c.stdout}
	default:
		out = view.NewExport(c.stdout, c.json())
	}
	// An export that nothing narrows is probably meant as a backup.
	if c.output == "jsonl" && len(args) == 0 && !c.severalClusters() && !c.filtersEvents() {
		warn := sync.OnceFunc(func() {
			c.progress.Notice("warning: this leaves out some packages, so it cannot be restored; --all-clusters exports the whole ledger")
		})
		opts.Excluded = func(events.Event) { warn() }
	}
	return c.print(out, r.History(ctx, opts))
}

// filtersEvents reports whether a flag narrows or follows the events of the selected packages.
func (c *historyCommand) filtersEvents() bool {
	return !c.since.IsZero() || !c.until.IsZero() || c.actor != "" || c.eventType != "" || c.operation != "" || c.flags.Changed("tail") || c.following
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
			if printed && !c.json() {
				_ = out.Close()
			}
			return err
		}
		if err := out.Print(e); err != nil {
			return err
		}
		printed = true
	}
	if context.Cause(c.interrupts.once) != nil {
		return errReported
	}
	return out.Close()
}
