package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/report"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/ledger"
)

// writeReport writes the page even for a damaged ledger, with what can be read
// of it, and then returns the damage.
func (a *app) writeReport(r record, h historyFlags, log eventLog) error {
	page := report.Page{Generated: time.Now(), Tool: tool(), Selection: a.filterWords()}
	var damage error
	if h.fleet {
		page.Verifications, damage = a.verifyFleet(nil)
	} else {
		page.Verifications = make([]view.Verification, 1)
		page.Verifications[0], damage = a.verifyHome(nil)
	}
	unreadable := func(err error) bool { return err != nil && !errors.Is(damage, ledger.ErrDamaged) }
	if unreadable(damage) {
		return damage
	}

	packages, err := r.summaries(h.until.Time)
	if unreadable(err) {
		return err
	}
	for _, p := range packages {
		page.Packages = append(page.Packages, view.NewSummary(p))
	}
	if page.Failures, err = currentFailures(packages, r, h.until.Time, defaultPendingFor); unreadable(err) {
		return err
	}
	if page.Failures, err = withPastFailures(page.Failures, r, h.until.Time); unreadable(err) {
		return err
	}
	page.Failures = slices.DeleteFunc(page.Failures, func(f view.Failure) bool { return !f.Current && !h.spans(f.Time) })
	for e, err := range log {
		if unreadable(err) {
			return err
		} else if err == nil {
			page.Add(e)
		}
	}
	return errors.Join(page.Write(a.stdout), damage)
}

// filterWords repeats the part of the command line that narrows or widens a report.
func (a *app) filterWords() string {
	words := a.flags.Args()
	a.flags.Visit(func(f *pflag.Flag) {
		switch f.Name {
		case "all-clusters", "fleet":
			words = append(words, "--"+f.Name)
		case "since", "until", "actor", "type", "operation", "tail", "namespace", "state-namespace", "context":
			words = append(words, "--"+f.Name, f.Value.String())
		}
	})
	return strings.Join(words, " ")
}
