package cli

import (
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
)

// writeHTML writes the report of `history -o html`. For a damaged ledger it
// writes what can be read, and then returns the damage.
func (c *historyCommand) writeHTML(r *query.Reader, opts query.HistoryOptions) error {
	ctx := c.interrupts.once
	verifications, damage := c.verify()
	fatal := func(err error) bool { return err != nil && !errors.Is(damage, ledger.ErrDamaged) }
	if fatal(damage) {
		return damage
	}
	page := report.Page{Generated: time.Now(), Tool: tool(), Selection: filterWords(c.flags), Verifications: verifications}

	packages, err := r.Summaries(ctx, opts.Until)
	if fatal(err) {
		return err
	}
	for _, p := range packages {
		page.Packages = append(page.Packages, view.NewSummary(p))
	}
	failures, err := r.Failures(ctx, query.FailureOptions{At: opts.Until, Past: true, PendingFor: defaultPendingFor})
	if fatal(err) {
		return err
	}
	page.Failures = view.NewFailures(slices.DeleteFunc(failures, func(f query.Failure) bool {
		return !f.Current && (f.Time.Before(opts.Since) || !opts.Until.IsZero() && f.Time.After(opts.Until))
	}))
	for e, err := range r.History(ctx, opts) {
		if fatal(err) {
			return err
		}
		if err == nil {
			page.Add(e)
		}
	}
	return errors.Join(page.Write(c.stdout), damage)
}

// verify checks the ledgers that the report is made from.
func (c *historyCommand) verify() ([]audit.Verification, error) {
	verifier := newVerifier(c.app)
	verifier.AllowUnreachable = true // a query works with the cluster down, and the page shows the doubt
	if c.fleet {
		return verifier.Fleet(c.mirrorContext())
	}
	result, err := verifier.Home(c.mirrorContext(), c.home)
	return []audit.Verification{result}, err
}

// filterWords repeats the part of the command line that narrows or widens a report.
func filterWords(flags *pflag.FlagSet) string {
	words := flags.Args()
	flags.Visit(func(f *pflag.Flag) {
		switch f.Name {
		case "all-clusters", "fleet":
			words = append(words, "--"+f.Name)
		case "since", "until", "actor", "type", "operation", "tail", "namespace", "state-namespace", "context":
			words = append(words, "--"+f.Name, f.Value.String())
		}
	})
	return strings.Join(words, " ")
}
