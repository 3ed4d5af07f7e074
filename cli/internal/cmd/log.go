package cmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/daemon/query"
)

// defaultLogLength keeps a plain log quick, however long the ledger is.
const defaultLogLength = 50

type logCommand struct {
	app     *app.App
	scope   *choose.Scope
	filters flagset.Events
	image   string
	all     bool
}

// Log returns `decklog log`.
func Log(a *app.App) *cobra.Command {
	c := &logCommand{app: a, scope: &choose.Scope{App: a, WholeStream: true}}
	cmd := &cobra.Command{
		Use:   "log [PACKAGE]",
		Short: "Show who changed what and when, one line for each operation",
		Long: fmt.Sprintf(`Show a line for each deploy, rollback, repair and removal: who did it, when, and what it
changed.

Unless a flag selects the operations, only the last %d are shown. "decklog history" shows the events within
each operation.`, defaultLogLength),
		Example: `decklog log shop --since 7d

# Find the operations that involved an image, in every cluster
decklog log --image '*/nginx:1.27*' --all-clusters`,
		Annotations: map[string]string{app.FormatsKey: "jsonl"},
		Args:        cobra.MaximumNArgs(1),
		RunE:        c.run,
	}
	flags := cmd.Flags()
	c.scope.AddSourceFlags(flags)
	c.filters.AddFlags(flags, "operations")
	flags.Lookup("type").Usage = "only operations with an event of this `type`"
	flags.StringVar(&c.image, "image", "", "only operations that started, kept or stopped an image that this `glob` matches")
	flags.BoolVar(&c.all, "all", false, "show all operations, however many there are")
	cmd.MarkFlagsMutuallyExclusive("all", "tail")
	help.ExplainGlobalFlag(cmd, "output", "the `format` of the log: table, json, jsonl or yaml")
	help.GroupFlags(cmd, "Common flags", "since", "until", "tail", "all", "follow", "output")
	help.GroupFlags(cmd, "Filters and sources", "image", "actor", "type", "operation", "all-clusters", "fleet")
	return cmd
}

func (c *logCommand) run(_ *cobra.Command, args []string) error {
	events, err := c.filters.Options(c.app, c.scope.Fleet)
	if err != nil {
		return err
	}
	opts := query.LogOptions{
		Since: events.Since, Until: events.Until, Actor: events.Actor, Operation: events.Operation, Type: events.Type, Tail: events.Tail, Follow: events.Follow,
	}
	if c.app.Flags.Changed("image") {
		opts.Image, err = query.NewImageGlob(c.image)
		if err != nil {
			return fmt.Errorf("--image: %w", err)
		}
	}
	limited := !c.all && opts == query.LogOptions{Follow: opts.Follow}
	if limited {
		opts.Tail = new(defaultLogLength + 1) // one more tells that there are more
	}

	r, err := c.scope.Reader(args)
	if errors.Is(err, choose.ErrUnknownCluster) && opts.Follow {
		r, err = c.scope.FollowAllClusters(args), nil
	}
	if err != nil {
		return c.scope.AnswerUnknown(err)
	}
	ctx := c.app.Context()
	if opts.Follow {
		return c.stream(r.Log(ctx, opts), opts.Image)
	}
	if len(args) > 0 {
		if err := choose.RequireKnown(ctx, r, args[0]); err != nil {
			return err
		}
	}
	entries := []view.LogEntry{}
	for op, err := range r.Log(ctx, opts) {
		if err != nil {
			return err
		}
		entries = append(entries, view.NewLogEntry(op, opts.Image))
	}
	if limited && len(entries) > defaultLogLength {
		entries = entries[1:]
		c.app.Progress.Notice(fmt.Sprintf("These are the last %d operations; --all, --tail or --since shows more.", defaultLogLength))
	}
	return app.Show(c.app, entries, func(w io.Writer, entries []view.LogEntry) error { return c.print(w, entries, true) })
}

func (c *logCommand) stream(log iter.Seq2[*query.Operation, error], images *query.ImageGlob) error {
	for op, err := range log {
		if err == nil {
			err = c.print(c.app.Stdout, []view.LogEntry{view.NewLogEntry(op, images)}, false)
		}
		if err != nil {
			return err
		}
	}
	if context.Cause(c.app.Context()) != nil {
		return app.ErrReported
	}
	return nil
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
