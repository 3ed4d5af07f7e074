package reconcile_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// progressOf spells each chart's result, then any undoing of it, and last the count that `decklog list` shows.
func progressOf(p *projector.Package) string {
	var words []string
	if progress := p.CurrentProgress(); progress != nil {
		for _, chart := range progress.Charts {
			words = append(words, strings.TrimSuffix(fmt.Sprintf("%s=%s+%s", cmp.Or(chart.Name, chart.Component), chart.Result, chart.Undo), "+"))
		}
	}
	return strings.Join(append(words, fmt.Sprintf("%d/%d", p.Summary().Done, p.Summary().Planned)), " ")
}

func TestProgressOfADeployThatStopsAtItsSecondChart(t *testing.T) {
	for name, tt := range map[string]struct {
		policy         events.FailurePolicy
		second         outcome
		first, upgrade string
	}{
		"a success": {events.Keep, 0, "3/3", "3/3"},
		"kept": {events.Keep, fails,
			"a=Installed b=Failed c=NotReached 1/3", "a=Upgraded b=Failed c=NotReached 1/3"},
		"reverted": {events.Revert, fails,
			"a=Installed b=Failed c=NotReached 1/3", "a=Upgraded b=Failed+RolledBack c=NotReached 1/3"},
		"before a revision": {events.Revert, fails | early,
			"a=Installed b=Failed c=NotReached 1/3", "a=Upgraded b=Failed c=NotReached 1/3"},
		"rolled back": {events.RollBack, fails,
			"a=Installed+Removed b=Failed+Removed c=NotReached 0/3", "a=Upgraded+RolledBack b=Failed+RolledBack c=NotReached 0/3"},
		"cancelled": {events.Revert, cancelled,
			"a=Installed b=Interrupted c=NotReached 1/3", "a=Upgraded b=Interrupted c=NotReached 1/3"},
		"killed": {events.Revert, crashes | fails,
			"a=Installed b=Interrupted c=NotReached 1/3", "a=Upgraded b=Interrupted c=NotReached 1/3"},
		"killed and rolled back": {events.RollBack, crashes | fails,
			"a=Installed+Removed b=Interrupted+Removed c=NotReached 0/3", "a=Upgraded+RolledBack b=Interrupted+RolledBack c=NotReached 0/3"},
		"killed between charts": {events.Revert, crashes | late,
			"a=Installed b=Installed c=NotReached 2/3", "a=Upgraded b=Upgraded c=NotReached 2/3"},
	} {
		t.Run(name, func(t *testing.T) {
			first, upgrade := newWorld(t), newWorld(t)
			upgrade.deploy(events.Keep, "one:a", "two:b,c")
			for w, want := range map[*world]string{first: tt.first, upgrade: tt.upgrade} {
				w.with(script{"two/apply/b": {tt.second}}).deploy(tt.policy, "one:a", "two:b,c")
				assert.Equal(t, want, progressOf(w.p))
			}
		})
	}
}

func TestProgressOfOtherOperations(t *testing.T) {
	all := []string{"one:a", "two:b", "three:c"}
	for name, tt := range map[string]struct {
		then func(*world)
		want string
	}{
		"a revert that fails too": {func(w *world) {
			w.with(script{"two/apply/b": {fails}, "two/rollback/b": {fails}}).deploy(events.Revert, all...)
		}, "a=Upgraded b=Failed+Failed c=NotReached 1/3"},
		"a rollback": {func(w *world) {
			w.deploy(events.Keep, all...)
			w.with(script{"two/rollback/b": keepsFailing}).rollback(1)
		}, "a=RolledBack b=Failed c=NotReached 1/3"},
		"a removal": {func(w *world) {
			w.with(script{"two/uninstall/b": keepsFailing}).remove(nil)
		}, "c=Removed b=Failed a=NotReached 1/3"},
		"a deploy of some components": {func(w *world) {
			w.with(script{"two/apply/b": {fails}}).deploy(events.Keep, "-one:a", "two:b", "three:c")
		}, "b=Failed c=NotReached 1/3"},
		"a success that leaves the failure alone": {func(w *world) {
			w.with(script{"two/apply/b": {fails}}).deploy(events.Keep, all...)
			w.deploy(events.Keep, "one:a", "-two:b", "-three:c")
		}, "a=Upgraded c=NotReached 1/3"},
		"a success after a failure": {func(w *world) {
			w.with(script{"two/apply/b": {fails}}).deploy(events.Keep, all...)
			w.deploy(events.Keep, all...)
		}, "3/3"},
	} {
		w := newWorld(t)
		w.deploy(events.Keep, all...)
		tt.then(w)
		assert.Equal(t, tt.want, progressOf(w.p), name)
	}
}

func TestProgressWhileADeployIsOpen(t *testing.T) {
	w := newWorld(t)
	w.with(script{"two/apply/b": {fails}}).deploy(events.RollBack, "one:a", "two:b,c")
	var seen []string
	for i := range w.log {
		if now := progressOf(w.recovering(i + 1).p); len(seen) == 0 || seen[len(seen)-1] != now {
			seen = append(seen, now)
		}
	}
	assert.Equal(t, []string{
		"a=Pending b=Pending c=Pending 0/3",
		"a=InProgress b=Pending c=Pending 0/3",
		"a=Installed b=Pending c=Pending 1/3",
		"a=Installed b=InProgress c=Pending 1/3",
		"a=Installed b=Failed c=NotReached 1/3",
		"a=Installed b=Failed+InProgress c=NotReached 1/3",
		"a=Installed b=Failed+Removed c=NotReached 1/3",
		"a=Installed+InProgress b=Failed+Removed c=NotReached 0/3",
		"a=Installed+Removed b=Failed+Removed c=NotReached 0/3",
	}, seen)
}
