package drift

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/helm/report"
	"github.com/decklog/decklog/events"
)

var (
	web    = events.Release{Namespace: "shop", Name: "web"}
	config = events.Object{Kind: "ConfigMap", Namespace: "shop", Name: "web"}

	edited   = events.Drift{Kind: events.DriftEdited, Release: web, Object: config}
	upgraded = events.Drift{Kind: events.DriftUpgraded, Release: web, Status: "deployed"}
	pending  = events.Drift{Kind: events.DriftUpgraded, Release: web, Status: "pending-upgrade"}
)

func everything(events.Object) bool { return true }

func TestWhatIsShownRecordedAndRepaired(t *testing.T) {
	type drifts = []events.Drift
	for name, c := range map[string]struct {
		baseline helm.Baseline
		objects  []report.Drift
		// shown has, for each line of the report, why it cannot be repaired.
		shown, skipped                  []string
		recorded, repaired, objectsOnly drifts
		coversObjects                   bool
	}{
		"no drift": {coversObjects: true},
		"an edited object": {
			objects: []report.Drift{{Drift: edited}},
			shown:   []string{""}, recorded: drifts{edited}, repaired: drifts{edited}, objectsOnly: drifts{edited}, coversObjects: true,
		},
		"an object that another release owns": {
			objects: []report.Drift{{Drift: edited, Unrepairable: "it now belongs to release shop/db"}},
			shown:   []string{"it now belongs to release shop/db"}, recorded: drifts{edited}, coversObjects: true,
		},
		"another tool's upgrade is one drift": {
			baseline: helm.Baseline{Drift: &upgraded, Restorable: true}, objects: []report.Drift{{Drift: edited}},
			shown: []string{"", ""}, recorded: drifts{upgraded}, repaired: drifts{upgraded},
		},
		"an upgrade under way": {
			baseline: helm.Baseline{Drift: &pending},
			shown:    []string{"the other tool may still be at work on it"}, recorded: drifts{pending},
		},
		"a revision that Helm has dropped": {
			baseline: helm.Baseline{Drift: &upgraded},
			shown:    []string{"Helm no longer has the revision on record; deploy the package again"}, recorded: drifts{upgraded},
		},
		"a release that cannot be compared": {baseline: helm.Baseline{Skipped: "it is failed"}, skipped: []string{"it is failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.baseline.Release = web
			found := Findings{{baseline: &c.baseline, objects: c.objects}}
			report, skipped := found.Report()
			var shown []string
			for _, line := range report {
				shown = append(shown, line.Unrepairable)
			}
			assert.NotNil(t, report)
			assert.Equal(t, c.shown, shown)
			assert.Equal(t, c.skipped, skipped)
			assert.Equal(t, c.recorded, found.All())
			assert.Equal(t, c.repaired, found.Repairable(false))
			assert.Equal(t, c.objectsOnly, found.Repairable(true))

			assert.Equal(t, c.coversObjects, found.Covers(edited, everything))
			assert.False(t, found.Covers(edited, func(events.Object) bool { return false }), "an object that was not selected")
			assert.True(t, found.Covers(upgraded, everything), "the release itself")
			assert.False(t, found.Covers(events.Drift{Kind: events.DriftUpgraded}, everything), "a release that was not read")
		})
	}
}

// comparer is a client that only compares.
type comparer struct {
	Helm
	compare func(helm.DriftOptions) []report.Drift
}

func (c comparer) Drift(_ context.Context, _ *helm.Baseline, options helm.DriftOptions) ([]report.Drift, error) {
	return c.compare(options), nil
}

func TestAComparisonForTheRecordTakesNoValuesAndNoObjectOfAChangedRelease(t *testing.T) {
	deployed := &Deployed{Baselines: []*helm.Baseline{{Release: web}, {Drift: &upgraded}}}
	compared := 0
	found, err := deployed.CompareForRecord(t.Context(), comparer{compare: func(options helm.DriftOptions) []report.Drift {
		compared++
		assert.True(t, options.PathsOnly)
		assert.NotNil(t, options.Only)
		return []report.Drift{{Drift: edited}}
	}}, everything)
	require.NoError(t, err)
	assert.Equal(t, 1, compared)
	assert.Equal(t, []events.Drift{edited, upgraded}, found.All())
}

func TestAPanicFailsOnlyTheComparison(t *testing.T) {
	deployed := &Deployed{Baselines: []*helm.Baseline{{Release: web}, {}}}
	_, err := deployed.CompareForRecord(t.Context(), comparer{compare: func(helm.DriftOptions) []report.Drift { panic("broken") }}, everything)
	assert.ErrorContains(t, err, "panic: broken")
}
