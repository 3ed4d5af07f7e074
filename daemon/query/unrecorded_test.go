package query_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestUnrecordedPackagesStandInOnlyForThePresent(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	then := deploy(t, home, shop, "first", events.Succeeded)
	auth := shop
	auth.Package = "auth"
	var unrecorded []*projector.Package
	for _, key := range []events.Key{shop, blog, auth} {
		unrecorded = append(unrecorded, &projector.Package{Key: key, Record: events.Record{Phase: events.PhaseDeploying}})
	}
	r := query.FromHome(home, projector.Filter{Cluster: shop.Cluster}).WithUnrecorded(unrecorded)

	for at, want := range map[time.Time][]string{{}: {"auth Deploying", "shop Deploying"}, then: {"shop Ready"}} {
		packages, err := r.Packages(t.Context(), at)
		require.NoError(t, err)
		summaries, err := r.Summaries(t.Context(), at)
		require.NoError(t, err)
		require.Len(t, packages, len(want))
		require.Len(t, summaries, len(want))
		for i, line := range want {
			assert.Equal(t, line, packages[i].Key.Package+" "+string(packages[i].Phase))
			assert.Equal(t, line, summaries[i].Key.Package+" "+string(summaries[i].Phase))
		}
	}
}
