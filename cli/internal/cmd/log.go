package cmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/report"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/daemon/query"
)

// defaultLogLength keeps a plain log quick, however long the ledger is.
const defaultLogLength = 50

type logCommand struct {
	app      *app.App
	scope    *choose.Scope
	filters  flagset.Events
	image    string
	outcomes []string
	all      bool
}

// Log returns `decklog log`.
func Log(a *app.App) *cobra.Command {
	c := &logCommand{app: a, scope: &choose.Scope{App: a, StateOnly: true}}
	cmd := &cobra.Command{
		Use:   "log [PACKAGE]",
		Short: "Show who changed what and when, one line for each operation",
		Long: fmt.Sprintf(`Show a line for each deploy, rollback, repair and removal: who did it, when, and what it
changed. Recorded drift has lines among them.

Unless a flag selects the operations, only the last %d are shown; -o csv always has all. "decklog history"
shows the events within each operation.`, defaultLogLength),
		Example: `decklog log shop --since 7d

# List what went wrong this quarter, for a spreadsheet
decklog log --outcome failed,interrupted --since 90d -o csv

# Find the operations that involved an image, in every cluster
decklog log --image '*/nginx:1.27*' --all-clusters`,
		Annotations: map[string]string{app.FormatsKey: "jsonl csv"},
		Args:        cobra.MaximumNArgs(1),
		RunE:        c.run,
	}
	flags := cmd.Flags()
	c.scope.AddSourceFlags(flags)
	c.filters.AddFlags(flags, "operations")
	flags.Lookup("type").Usage = "only operations with an event of this `type`"
	flags.StringVar(&c.image, "image", "", "only operations that started, kept or stopped an image that this `glob` matches")
	flags.StringSliceVar(&c.outcomes, "outcome", nil, "only operations with any of these `outcomes`: "+strings.Join(query.OutcomeNames(), ", "))
	flags.BoolVar(&c.all, "all", false, "show all operations, however many there are")
	cmd.MarkFlagsMutuallyExclusive("all", "tail")
	help.ExplainGlobalFlag(cmd, "output", "the `format` of the log: table, json, jsonl, yaml or csv")
	help.GroupFlags(cmd, "Common flags", "outcome", "since", "until", "tail", "all", "follow", "output")
	help.GroupFlags(cmd, "Filters and sources", "image", "actor", "type", "operation", "all-clusters", "local", "fleet")
	return cmd
}

// options checks the flags. It reports whether the log is to be cut to its default length.
func (c *logCommand) options() (opts query.LogOptions, limited bool, err error) {
	events, err := c.filters.Options(c.app)
	if err != nil {
		return opts, false, err
	}
	opts = query.LogOptions{
		Since: events.Since, Until: events.Until, Actor: events.Actor, Operation: events.Operation, Type: events.Type, Tail: events.Tail, Follow: events.Follow,
	}
	if c.app.Flags.Changed("image") {
		if opts.Image, err = query.NewImageGlob(c.image); err != nil {
			return opts, false, fmt.Errorf("--image: %w", err)
		}
	}
	limited = !c.all && opts == query.LogOptions{Follow: opts.Follow} && (c.app.Output != "csv" || opts.Follow)
	if c.app.Flags.Changed("outcome") {
		if len(c.outcomes) == 0 {
			c.outcomes = []string{""} // or an unset variable in a script would select everything
		}
		if opts.Outcomes, err = query.ParseOutcomes(c.outcomes...); err != nil {
			return opts, false, fmt.Errorf("--outcome: %w", err)
		}
		limited = limited && c.app.Output == "table"
	}
	if limited && opts.Follow {
		opts.Tail = new(defaultLogLength)
	} else if limited {
		opts.Tail = new(defaultLogLength + 1) // one more tells that there are more
	}
	opts.Drift = true
	return opts, limited && !opts.Follow, nil
}

func (c *logCommand) run(_ *cobra.Command, args []string) error {
	opts, limited, err := c.options()
	if err != nil {
		return err
	}
	c.scope.Report = c.app.JSON()
	r, err := c.scope.Reader(args)
	if errors.Is(err, choose.ErrUnknownCluster) && opts.Follow {
		r, err = c.scope.FollowAllClusters(args), nil
	}
	if errors.Is(err, choose.ErrUnknownCluster) && c.app.Output == "csv" {
		return err // an empty file would be no report
	}
	if err != nil {
		return c.scope.AnswerUnknown(err)
	}
	if !limited && (opts.Follow || c.app.Output == "csv" || c.app.Output == "jsonl") {
		return c.stream(c.entries(r, args, opts), opts.Follow)
	}
	entries := []view.LogEntry{}
	for entry, err := range c.entries(r, args, opts) {
		if err != nil {
			return err
		}
		entries = append(entries, entry)
	}
	if limited && len(entries) > defaultLogLength {
		entries = entries[1:]
		entries[0].EarlierOmitted = true
		c.app.Progress.Notice(fmt.Sprintf("These are the last %d operations; --all, --tail or --since shows more.", defaultLogLength))
	}
	return app.Show(c.app, entries, func(w io.Writer, entries []view.LogEntry) error { return c.print(w, entries, true) })
}

// entries yields the log, and ends after an error. A name that has no entry must be a known package's.
func (c *logCommand) entries(r *query.Reader, args []string, opts query.LogOptions) iter.Seq2[view.LogEntry, error] {
	return func(yield func(view.LogEntry, error) bool) {
		ctx, empty := c.app.Context(), true
		for op, err := range r.Log(ctx, opts) {
			if err != nil {
				yield(view.LogEntry{}, err)
				return
			}
			entry := view.NewLogEntry(op, opts.Image)
			entry.NameCluster(c.scope.Clusters)
			if empty = false; !yield(entry, nil) {
				return
			}
		}
		if empty && len(args) > 0 && !opts.Follow {
			if err := choose.RequireKnown(ctx, r, args[0]); err != nil {
				yield(view.LogEntry{}, err)
			}
		}
	}
}

// stream prints each entry as it comes.
func (c *logCommand) stream(entries iter.Seq2[view.LogEntry, error], follow bool) error {
	printOne := func(entry view.LogEntry) error { return c.print(c.app.Stdout, []view.LogEntry{entry}, false) }
	finish := func() error { return nil }
	if c.app.Output == "csv" {
		sheet := report.NewLogCSV(c.app.Stdout, follow)
		printOne, finish = sheet.Print, sheet.Close
	}
	for entry, err := range entries {
		if err == nil {
			err = printOne(entry)
		}
		if err != nil {
			return err
		}
	}
	if err := finish(); err != nil || !follow || context.Cause(c.app.Context()) == nil {
		return err
	}
	return app.ErrReported
}

func (c *logCommand) print(w io.Writer, entries []view.LogEntry, header bool) error {
	switch {
	case c.app.Output == "jsonl":
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		for _, entry := range entries {
			if err := encoder.Encode(entry); err != nil {
				return err
			}
		}
		return nil
	case len(entries) == 0:
		return console.Line(w, "No operations.")
	}
	return view.PrintLog(w, entries, header, c.scope.SeveralClusters())
}
