package view

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/events"
)

func TestWhatAChartRuns(t *testing.T) {
	for name, tt := range map[string]struct {
		result, undo events.ChartResult
		// The chart's step found one revision, and the record has another now, if that is not 0.
		found, now int
		status     string
		drifted    bool
		want       string
	}{
		"installed":                {result: events.ChartInstalled, now: 1, status: "deployed", want: "new: installed"},
		"unchanged":                {result: events.ChartUnchanged, found: 3, now: 3, status: "deployed", want: "unchanged"},
		"never reached":            {result: events.ChartNotReached, found: 3, now: 3, status: "deployed", want: "old: never reached"},
		"never installed":          {result: events.ChartNotReached, want: "never reached"},
		"left as it had failed":    {result: events.ChartNotReached, found: 3, now: 3, status: "failed", want: "never reached"},
		"failed before a revision": {result: events.ChartFailed, found: 3, now: 3, status: "deployed", want: "old: failed"},
		"kept":                     {result: events.ChartFailed, found: 3, now: 4, status: "failed", want: "failed, not reverted"},
		"reverted":                 {result: events.ChartFailed, undo: events.ChartRolledBack, found: 3, now: 5, status: "deployed", want: "old: failed, reverted"},
		"a revert that failed":     {result: events.ChartFailed, undo: events.ChartFailed, found: 3, now: 5, status: "failed", want: "failed, undo failed"},
		"an undo that never wrote": {result: events.ChartUpgraded, undo: events.ChartInterrupted, found: 3, now: 4, status: "deployed", want: "new: upgraded, undo interrupted"},
		"uninstalled again":        {result: events.ChartInstalled, undo: events.ChartRemoved, want: "installed, then uninstalled"},
		"killed at the very end":   {result: events.ChartInterrupted, found: 3, now: 4, status: "deployed", want: "new: interrupted"},
		"rolled back by Helm":      {result: events.ChartFailed, found: 3, now: 5, status: "deployed", want: "failed"},
		"changed by another tool":  {result: events.ChartUpgraded, found: 3, now: 4, status: "deployed", drifted: true, want: "upgraded"},
	} {
		var onRecord *events.Chart
		row := chartRow{}
		if tt.now > 0 {
			onRecord = &events.Chart{Revision: events.Revision{Number: tt.now}, HelmStatus: tt.status}
			row.chart = &Chart{Revision: tt.now, HelmStatus: tt.status}
		}
		recorded := events.ChartProgress{Result: tt.result, Undo: tt.undo, Found: tt.found}
		row.planned = &ChartProgress{Result: tt.result, Undo: tt.undo, Runs: runs(recorded, onRecord, tt.drifted), revertible: tt.found > 0}
		assert.Equal(t, tt.want, row.result(), name)
	}
}

func TestAGenerationShowsOnlyTheImagesThatDiffer(t *testing.T) {
	now := map[string][]string{"ns/web": {"proxy:1", "web:2", "[redacted]"}}
	for name, tt := range map[string]struct {
		images []string
		now    map[string][]string
		want   []string
	}{
		"one differs":     {[]string{"proxy:1", "web:1"}, now, []string{"ns/web: web:1"}},
		"the same":        {[]string{"web:2"}, map[string][]string{"ns/web": {"web:2"}}, []string{"the same images as now"}},
		"none at all":     {[]string{}, map[string][]string{"ns/web": {}}, nil},
		"fewer":           {[]string{"web:2"}, map[string][]string{"ns/web": {"proxy:1", "web:2"}}, []string{"ns/web: without proxy:1"}},
		"masked":          {now["ns/web"], now, []string{"ns/web: [redacted]"}},
		"not known":       {nil, now, []string{"images not known for ns/web"}},
		"not known now":   {[]string{"web:2"}, map[string][]string{"ns/web": nil}, []string{"ns/web: web:2"}},
		"a release added": {[]string{"web:2"}, map[string][]string{"ns/web": {"web:2"}, "ns/mail": {}}, []string{"without ns/mail"}},
		"many":            {[]string{"a", "b", "c", "d", "e"}, now, []string{"ns/web: a", "ns/web: b", "ns/web: c", "and 2 more; -o json lists them"}},
	} {
		assert.Equal(t, tt.want, imageDifferences([]GenerationRelease{{Namespace: "ns", Release: "web", Images: tt.images}}, tt.now), name)
	}
}

func TestGenerationsWithoutKnownImagesShareOneLine(t *testing.T) {
	unknown := []GenerationRelease{{Namespace: "ns", Release: "web"}}
	var out console.Buffer
	writeGenerations(&out, Package{Good: []Generation{{Number: 1, Releases: unknown}, {Number: 2, Releases: unknown}}})
	assert.Equal(t, 1, strings.Count(out.String(), "not known"))
	assert.Contains(t, out.String(), "The images of 2, 1 are not known; --refresh reads them.")
}
