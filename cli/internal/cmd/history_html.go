package cmd

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/report"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
)

// writeHTML writes the report of `history -o html`. If the record does not
// verify, it writes what can be read, and then returns the fault.
func (c *historyCommand) writeHTML(r *query.Reader, opts query.HistoryOptions) error {
	verdict := c.verify()
	if !hasVerification(verdict.Err) {
		return verdict.Err
	}
	if c.scope.Incomplete != nil {
		verdict.Warnings = append(verdict.Warnings, c.scope.Incomplete.Error())
	}
	page := report.Page{
		Generated: time.Now(), Tool: c.app.Tool(), Origin: c.scope.Origin(), Selection: filterWords(c.app.Flags), Verdict: verdict, Clusters: c.scope.Clusters,
	}
	if err := c.fill(&page, r, opts); err != nil && !errors.Is(verdict.Err, ledger.ErrDamaged) {
		return err
	}
	return errors.Join(page.Write(c.app.Stdout), verdict.Err)
}

// fill reads all that a page shows. It goes on after an error, since a damaged ledger may have some of the answers.
func (c *historyCommand) fill(page *report.Page, r *query.Reader, opts query.HistoryOptions) error {
	ctx := c.app.Context()
	packages, packagesErr := r.Summaries(ctx, opts.Until)
	for _, p := range packages {
		page.Packages = append(page.Packages, view.NewSummary(p))
	}
	failures, failuresErr := r.Failures(ctx, query.FailureOptions{At: opts.Until, PendingFor: defaultPendingFor})
	page.Failures = view.NewFailures(failures)

	var outlinesErr, eventsErr error
	for e, err := range r.History(ctx, opts) {
		if err != nil {
			eventsErr = err
			continue
		}
		page.Add(e)
	}
	page.Outlines, outlinesErr = r.Outlines(ctx, time.Time{}, opts.Until)
	return cmp.Or(packagesErr, failuresErr, eventsErr, outlinesErr)
}

// verify checks the ledgers that the report is made from.
func (c *historyCommand) verify() (verdict report.Verdict) {
	ctx := c.app.MirrorContext()
	verifier := newVerifier(c.app)
	verifier.AllowUnreachable = true // a query works with the cluster down, and the page shows the doubt
	verifier.Notice = func(text string) {
		c.app.Progress.Notice(text)
		if warning, ok := strings.CutPrefix(text, "warning: "); ok {
			verdict.Warnings = append(verdict.Warnings, warning)
		}
	}
	if c.scope.Team() {
		verifier.NATS = c.scope.Mirror
		verdict.Ledgers, verdict.Err = verifier.Fleet(ctx)
		// The team's answer includes the home, which may have events that the stream lacks, or be all that there is.
		switch {
		case c.scope.Fleet:
			return verdict
		case errors.Is(verdict.Err, mirror.ErrNoStream), errors.Is(verdict.Err, audit.ErrNoLedger):
			verdict.Err = nil
		case !hasVerification(verdict.Err), c.homeIsEmpty():
			return verdict
		}
	}
	verifier.NATS = mirror.Config{}
	if !c.scope.Local {
		verifier.NATS = c.app.WitnessMirror(true)
	}
	verdict.Include(verifier.Home(ctx, c.app.Home))
	return verdict
}

// homeIsEmpty reports whether the home is known to have no event.
func (c *historyCommand) homeIsEmpty() bool {
	last, err := c.app.Home.Ledger.Last(c.app.Context())
	return err == nil && last.Head.Seq == 0
}

// filterWords repeats the part of the command line that narrows or widens a report.
func filterWords(flags *pflag.FlagSet) string {
	words := slices.Clone(flags.Args())
	flags.Visit(func(f *pflag.Flag) {
		switch f.Name {
		case "all-clusters", "fleet", "local":
			words = append(words, "--"+f.Name)
		case "since", "until", "actor", "type", "operation", "tail", "namespace", "state-namespace", "context":
			words = append(words, "--"+f.Name, f.Value.String())
		}
	})
	return strings.Join(words, " ")
}
