package reconcile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestAChartsOwnFailurePolicy(t *testing.T) {
	const applied = "one/apply/a one/apply/b"
	for name, c := range map[string]struct {
		ofDeploy, ofChart events.FailurePolicy
		tries             string
	}{
		"it reverts where others are kept": {events.Keep, events.Revert, applied + " one/rollback/b"},
		"it is kept where others revert":   {events.Revert, events.Keep, applied},
		"it has none":                      {events.Revert, "", applied + " one/rollback/b"},
		"a rollback takes it back anyway":  {events.RollBack, events.Keep, applied + " one/rollback/b one/rollback/a"},
	} {
		w := newWorld(t)
		w.deploy(events.Keep, "one:a,b")
		pkg, own := pack("v2", nil, "one:a,b"), events.PolicyOverrides{OnFailure: c.ofChart, Timeout: events.Duration(time.Hour), NoHooks: true}
		pkg.Components[0].Charts[1].Options.Policy = own
		plan, err := reconcile.Deploy(w.p, pkg, events.Policy{OnFailure: c.ofDeploy})
		require.NoError(t, err, name)

		w.with(script{"one/apply/b": {fails}}).run(plan)
		assert.Equal(t, c.tries, strings.Join(w.tries, " "), name)
		for _, s := range w.p.Operation.Steps {
			assert.Equal(t, s.Chart == "b", s.Overrides == own, "%s: %s", name, s.ID)
		}
	}
}

func TestAChartCannotAskForARollback(t *testing.T) {
	pkg := pack("v1", nil, "one:a")
	pkg.Components[0].Charts[0].Options.Policy.OnFailure = events.RollBack
	_, err := reconcile.Deploy(&projector.Package{}, pkg, events.Policy{})
	assert.ErrorContains(t, err, "chart a: its own failure policy can be keep or revert")
}
