package projector_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestWhichRevisionsMayBeRunning(t *testing.T) {
	chart := func(number int, status string, images map[int][]string) events.Chart {
		c := events.Chart{Revision: events.Revision{Number: number}, HelmStatus: status}
		for revision, list := range images {
			c.Images = append(c.Images, events.RevisionImages{Revision: events.Revision{Number: revision}, Images: list})
		}
		return c
	}
	type images = map[int][]string
	deployed := chart(2, "deployed", images{2: {"b"}})
	byHelm := func(kind events.DriftKind, status string) []projector.Drift {
		return []projector.Drift{{Drift: events.Drift{Kind: kind, Revision: events.Revision{Number: 3}, Status: status}}}
	}
	for name, tt := range map[string]struct {
		chart   events.Chart
		drift   []projector.Drift
		removed bool
		want    []string
	}{
		"deployed":               {chart: deployed, want: []string{"2 deployed [b]"}},
		"a failed upgrade":       {chart: chart(3, "failed", images{1: {"a"}, 3: {"b"}}), want: []string{"3 failed [b]", "1 deployed [a]"}},
		"a failed install":       {chart: chart(1, "failed", images{1: {"a"}}), want: []string{"1 failed [a]"}},
		"rolled back":            {chart: chart(3, "deployed", images{2: {"b"}, 3: {"a"}}), want: []string{"3 deployed [a]"}},
		"the earlier is unknown": {chart: chart(2, "pending-upgrade", images{2: {"b"}}), want: []string{"2 pending-upgrade [b]", "0  unknown"}},
		"not on record":          {chart: chart(2, "deployed", nil), want: []string{"2 deployed unknown"}},
		"no images":              {chart: chart(2, "deployed", images{2: {}})},
		"never installed":        {},
		"uninstalled":            {chart: chart(2, "uninstalled", images{2: {"b"}})},
		"half uninstalled":       {chart: chart(2, "uninstalling", images{2: {"b"}}), want: []string{"2 uninstalling [b]"}},
		"removed":                {chart: deployed, removed: true},
		"uninstalled by Helm":    {chart: deployed, drift: byHelm(events.DriftUninstalled, "")},
		"upgraded by Helm":       {chart: deployed, drift: byHelm(events.DriftUpgraded, "deployed"), want: []string{"3 deployed unknown"}},
		"Helm's upgrade failed":  {chart: deployed, drift: byHelm(events.DriftUpgraded, "failed"), want: []string{"3 failed unknown", "2 deployed [b]"}},
	} {
		p := projector.Package{Drift: tt.drift, Record: events.Record{Phase: events.PhaseReady, Components: []events.Component{{Charts: []events.Chart{tt.chart}}}}}
		if tt.removed {
			p.Phase = events.PhaseRemoved
		}
		var got []string
		for _, r := range p.Running() {
			list := fmt.Sprint(r.Images)
			if r.Unknown {
				list = "unknown"
			}
			got = append(got, fmt.Sprintf("%d %s %s", r.Revision, r.HelmStatus, list))
		}
		assert.Equal(t, tt.want, got, name)
	}
}

func TestADriftIsNotHiddenByAnEarlierCopyOfTheRecord(t *testing.T) {
	record := events.Record{Phase: events.PhaseReady, Generation: 1}
	deployer := &projector.Package{Key: shop, Record: record, Current: time.Unix(10, 0), Drift: []projector.Drift{{Found: time.Unix(30, 0)}}}
	adopter := &projector.Package{Key: shop, Record: record, Current: time.Unix(20, 0)}
	assert.Equal(t, []*projector.Package{deployer}, projector.Newest([]*projector.Package{adopter, deployer}))
}
