package view_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

func TestStatsFitEightyColumns(t *testing.T) {
	since := time.Date(2026, 12, 1, 9, 0, 0, 0, time.Local)
	busy := query.Stats{
		Key: events.Key{Package: "checkout", Override: "shop"}, Counts: query.Counts{Deploys: 1200, Failures: 1},
		Durations: query.Durations{1240 * time.Millisecond, 95 * time.Second, 9*time.Minute + 59*time.Second},
		Outages:   []query.Outage{{Since: since, Until: since.Add(26 * time.Hour), EndedBy: "fix", Recovered: true}, {Since: since}},
		Charts:    []query.ChartFailures{{Chart: "api", Failures: 1}},
	}
	var out console.Buffer
	require.NoError(t, view.PrintStats(&out, []view.Stats{view.NewStats(busy, "production-eu"), view.NewStats(query.Stats{Key: events.Key{Package: "idle"}}, "lab")}))
	assert.Equal(t, strings.TrimPrefix(`
PACKAGE           DEPLOYS  FAILED   MEDIAN  P95    RECOVERY  CLUSTER
checkout -n shop  1200     1 (<1%)  95s     9m59s  26h       production-eu
idle              0        0        -       -      -         lab

Not recovered yet:
  - checkout -n shop in production-eu, since 2026-12-01 09:00:00

Charts that fail most:
  - checkout -n shop in production-eu: api (1)
`, "\n"), out.Fit(80))
}
