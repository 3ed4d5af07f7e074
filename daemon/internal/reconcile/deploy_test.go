package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
)

func TestHowAFirstDeployEnds(t *testing.T) {
	for name, tt := range map[string]struct {
		policy events.FailurePolicy
		script script
		want   ending
	}{
		"all goes well": {events.Keep, nil, ending{
			"one/apply/a one/apply/b two/apply/c", "Ready/Deployed one(a@v1 b@v1) two(c@v1)", "",
		}},
		"a chart fails, and no new step starts": {events.Keep, script{"one/apply/b": {fails}}, ending{
			"one/apply/a one/apply/b", "Failed/ChartFailed one!(a@v1 b@v1!)", "one/b:ChartFailed",
		}},
		"revert leaves a failed install": {events.Revert, script{"one/apply/a": {fails}}, ending{
			"one/apply/a", "Failed/ChartFailed one!(a@v1!)", "one/a:ChartFailed",
		}},
		"a cancel in a chart": {events.Keep, script{"two/apply/c": {cancelled}}, ending{
			"one/apply/a one/apply/b two/apply/c", "Failed/Cancelled one(a@v1 b@v1) two!(c@v1!)", "two/c:Cancelled",
		}},
		"a cancel between charts": {events.Keep, script{"one/apply/a": {cancelled | late}}, ending{
			"one/apply/a", "Failed/Cancelled one!(a@v1)", "one/:Cancelled",
		}},
		"a cancel between components": {events.Keep, script{"one/apply/b": {cancelled | late}}, ending{
			"one/apply/a one/apply/b", "Failed/Cancelled one(a@v1 b@v1)", "/:Cancelled",
		}},
		"a second ctrl+c leaves the cancel to recovery": {events.Keep, script{"one/apply/a": {cancelled | crashes | fails}}, ending{
			"one/apply/a", "Failed/Cancelled one!(a@v1!)", "one/a:Interrupted /:Cancelled",
		}},
		"a crash leaves a revision pending": {events.Keep, script{"one/apply/a": {crashes | fails}}, ending{
			"one/apply/a", "Failed/Interrupted one!(a@v1!)", "one/a:Interrupted",
		}},
		"a crash after Helm had succeeded": {events.Keep, script{"one/apply/a": {crashes}}, ending{
			"one/apply/a", "Failed/Interrupted one!(a@v1)", "one/:Interrupted",
		}},
		"a crash with nothing left to do": {events.RollBack, script{"two/apply/c": {crashes}}, ending{
			"one/apply/a one/apply/b two/apply/c", "Ready/Deployed one(a@v1 b@v1) two(c@v1)", "",
		}},
		"rollback uninstalls in reverse": {events.RollBack, script{"one/apply/b": {fails}}, ending{
			"one/apply/a one/apply/b one/uninstall/b one/purge/b one/uninstall/a one/purge/a",
			"Failed/ChartFailed one!()", "one/b:ChartFailed",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.with(tt.script).deploy(tt.policy, "one:a,b", "two:c")
			assert.Equal(t, tt.want, w.ending())

			w.remove(nil)
			assert.Equal(t, "Removed/Removed", w.state())
			assert.Empty(t, w.helm)
		})
	}
}

func TestHowAnUpgradeEnds(t *testing.T) {
	const (
		applied = "one/apply/a one/apply/new two/apply/b"
		undone  = applied + " two/rollback/b one/uninstall/new one/purge/new one/rollback/a"
	)
	for name, tt := range map[string]struct {
		policy  events.FailurePolicy
		script  script
		want    ending
		message string
	}{
		"keep": {events.Keep, script{"two/apply/b": {fails}}, ending{
			applied, "Failed/ChartFailed one(a@v2 new@v2) two!(b@v2!) three(c@v1)", "two/b:ChartFailed",
		}, "two/apply/ns/b: broke"},
		"revert returns that one chart": {events.Revert, script{"two/apply/b": {fails}}, ending{
			applied + " two/rollback/b", "Failed/ChartFailed one(a@v2 new@v2) two!(b@v1!) three(c@v1)", "two/b:ChartFailed",
		}, "ns/b is back at revision 1"},
		"revert needs a revision to take back": {events.Revert, script{"two/apply/b": {fails | early}}, ending{
			applied, "Failed/ChartFailed one(a@v2 new@v2) two!(b@v2!) three(c@v1)", "two/b:ChartFailed",
		}, "broke"},
		"a cancel reverts nothing": {events.Revert, script{"two/apply/b": {cancelled}}, ending{
			applied, "Failed/Cancelled one(a@v2 new@v2) two!(b@v2!) three(c@v1)", "two/b:Cancelled",
		}, "cancelled by ann@desk (SIGINT)"},
		"a crash reverts nothing": {events.Revert, script{"two/apply/b": {crashes | fails}}, ending{
			applied, "Failed/Interrupted one(a@v2 new@v2) two!(b@v2!) three(c@v1)", "two/b:Interrupted",
		}, "stopped without ending"},
		"a revert survives a crash": {events.Revert, script{"two/apply/b": {fails}, "two/rollback/b": {crashes}}, ending{
			applied + " two/rollback/b two/rollback/b",
			"Failed/ChartFailed one(a@v2 new@v2) two!(b@v1!) three(c@v1)", "two/b:ChartFailed",
		}, "ns/b is back at revision 1"},
		"rollback after a failure": {events.RollBack, script{"two/apply/b": {fails}}, ending{
			undone, "Failed/ChartFailed one(a@v1) two!(b@v1!) three(c@v1)", "two/b:ChartFailed",
		}, "the deploy was rolled back"},
		"rollback after a cancel": {events.RollBack, script{"two/apply/b": {cancelled}}, ending{
			undone, "Failed/Cancelled one(a@v1) two!(b@v1!) three(c@v1)", "two/b:Cancelled",
		}, "the deploy was rolled back"},
		"rollback after a crash": {events.RollBack, script{"two/apply/b": {crashes | fails}}, ending{
			undone, "Failed/Interrupted one(a@v1) two!(b@v1!) three(c@v1)", "two/b:Interrupted",
		}, "the deploy was rolled back"},
		"rollback goes on past what it cannot undo": {events.RollBack, script{"two/apply/b": {fails}, "one/uninstall/new": {fails}}, ending{
			applied + " two/rollback/b one/uninstall/new one/rollback/a",
			"Failed/ChartFailed one!(a@v1 new@v2!) two!(b@v1!) three(c@v1)", "one/new:ChartFailed two/b:ChartFailed",
		}, "one/uninstall/ns/new failed too"},
		"a superseded deploy undoes nothing": {events.RollBack, script{"two/apply/b": {crashes | fails | superseded}}, ending{
			applied, "Failed/Superseded one(a@v2 new@v2) two!(b@v2!) three(c@v1)", "two/b:Interrupted /:Superseded",
		}, "zarf has written since"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.deploy(events.Keep, "one:a", "two:b", "three:c")
			w.with(tt.script).deploy(tt.policy, "one:a,new", "two:b", "three:c")
			assert.Equal(t, tt.want, w.ending())
			assert.Contains(t, w.p.Message, tt.message)

			w.deploy(events.Keep, "one:a,new", "two:b", "three:c")
			assert.Equal(t, "Ready/Deployed one(a@v3 new@v3) two(b@v3) three(c@v3)", w.state())
			assert.Empty(t, w.failures())
		})
	}
}

func TestRollbackPolicyNeverUninstallsWhatExistedBefore(t *testing.T) {
	w := newWorld(t)
	w.deploy(events.Keep, "one:a")
	w.helm[release("worked")] = events.Found{Latest: events.Revision{Number: 4}, Deployed: events.Revision{Number: 4}}
	w.helm[release("broken")] = events.Found{Latest: events.Revision{Number: 1}}
	w.with(script{"two/apply/broken": {fails}}).deploy(events.RollBack, "-one:a", "two:worked,broken")

	assert.Equal(t, []string{"two/apply/worked", "two/apply/broken", "two/rollback/worked"}, w.tries)
	assert.Equal(t, []events.Release{release("a"), release("worked"), release("broken")}, w.p.Releases())
	assert.Equal(t, "v1", w.p.Definition.Version)
	assert.Contains(t, w.p.Message, "ns/broken stays")
}

func TestChartsMergeAcrossDeploys(t *testing.T) {
	for name, tt := range map[string]struct {
		first, second []string
		want          string
	}{
		"components stand in the definition's order": {
			[]string{"-one:a", "two:b"}, []string{"one:a", "-two:b"}, "one(a@v2) two(b@v1)",
		},
		"a new chart takes its place": {
			[]string{"one:b,d"}, []string{"one:a,b,c,d"}, "one(a@v2 b@v2 c@v2 d@v2)",
		},
		"what was dropped keeps its place": {
			[]string{"one:a,b,c", "two:d", "three:e"}, []string{"one:a,c", "three:e"}, "one(a@v2 ~b@v1 c@v2) ~two(~d@v1) three(e@v2)",
		},
		"a release moves between components": {
			[]string{"one:a,b", "two:c"}, []string{"one:a", "two:b,c"}, "one(a@v2) two(b@v2 c@v2)",
		},
		"a component without charts is on record": {
			[]string{"one:a"}, []string{"bare", "one:a"}, "bare() one(a@v2)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.deploy(events.Keep, tt.first...)
			w.deploy(events.Keep, tt.second...)
			assert.Equal(t, "Ready/Deployed "+tt.want, w.state())
		})
	}
}

func TestFailuresAcrossDeploys(t *testing.T) {
	w := newWorld(t)
	w.with(script{"one/apply/a": {cancelled | late}}).deploy(events.Keep, "one:a,b", "two:c")
	w.with(script{"one/apply/b": {fails}}).deploy(events.Keep, "one:a,b", "two:c")
	require.Equal(t, "one/b:ChartFailed", w.failures(), "the earlier cancel is history")
	began := w.p.Failures()[0].Time

	w.with(script{"one/apply/b": {fails}}).deploy(events.Keep, "one:a,b", "two:c")
	assert.Equal(t, began, w.p.Failures()[0].Since)
	assert.True(t, w.p.Failures()[0].Time.After(began))

	w.deploy(events.Keep, "-one:a,b", "two:c")
	assert.Equal(t, "Failed/ChartFailed one!(a@v3 b@v3!) two(c@v4)", w.state(), "what a deploy left alone still fails")

	w.deploy(events.Keep, "one:a", "two:c")
	assert.Equal(t, "Ready/Deployed one(a@v5 ~b@v3!) two(c@v5)", w.state())
	assert.True(t, w.p.Failures()[0].Dropped)
}

func TestStuckReleasesAreSettledFirst(t *testing.T) {
	w := newWorld(t)
	plan, err := reconcile.Deploy(w.p, pack("v1", nil, "one:a"), events.Policy{})
	require.NoError(t, err)
	plan.SettleFirst([]events.Release{release("a")})
	w.run(plan)
	assert.Equal(t, ending{"settle/a one/apply/a", "Ready/Deployed one(a@v1)", ""}, w.ending())
}
