package query_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// teamReader returns the reader of a stream and a home for the cluster of shop.
func teamReader(t *testing.T, nats mirror.Config, home *operation.Home) *query.Reader {
	t.Helper()
	stream, err := query.ReadTeam(t.Context(), query.Stream{NATS: nats}, query.TeamOptions{})
	require.NoError(t, err)
	limited, err := stream.WithHome(home).InCluster(targetOf(shop))
	require.NoError(t, err)
	return query.FromFleet(limited, projector.Filter{AndLocal: true})
}

func inClusterOfShop(name string) events.Key {
	return events.Key{Cluster: shop.Cluster, StateNamespace: "zarf", Package: name}
}

func TestTheTeamsAnswerIsTheUnionOfTheStreamAndTheHome(t *testing.T) {
	nats, own, other := startNATS(t), newHome(t), newHome(t)
	local := func(name string) events.Key {
		return events.Key{Cluster: events.LocalCluster, StateNamespace: "zarf", Package: name}
	}
	check := func(want ...string) {
		t.Helper()
		r := teamReader(t, nats, own)
		for _, at := range []time.Time{{}, time.Now()} {
			var summed, whole []string
			summaries, err := r.Summaries(t.Context(), at)
			require.NoError(t, err)
			packages, err := r.Packages(t.Context(), at)
			require.NoError(t, err)
			for i := range summaries {
				summed, whole = append(summed, summaries[i].Key.Package), append(whole, packages[i].Key.Package)
			}
			assert.ElementsMatch(t, want, summed)
			assert.ElementsMatch(t, want, whole)
		}
		assert.Len(t, seqs(t, r.History(t.Context(), query.HistoryOptions{})), 4*len(want))
	}

	deploy(t, own, shop, "published", events.Succeeded)
	check("shop") // there is no stream yet
	publish(t, nats, own)
	deploy(t, own, inClusterOfShop("cart"), "unpublished", events.Succeeded)
	deploy(t, own, local("tools"), "own-local", events.Succeeded)
	deploy(t, other, inClusterOfShop("wiki"), "theirs", events.Succeeded)
	deploy(t, other, local("dotfiles"), "their-local", events.Succeeded)
	deploy(t, other, blog, "elsewhere", events.Succeeded)
	publish(t, nats, other)
	check("shop", "cart", "tools", "wiki")
}

func TestFollowingTheTeamYieldsEachEventOnce(t *testing.T) {
	nats, own, other := startNATS(t), newHome(t), newHome(t)
	deploy(t, own, shop, "first", events.Succeeded)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var ended []string
	for e, err := range teamReader(t, nats, own).History(ctx, query.HistoryOptions{Type: events.TypeOperationFinished, Follow: true}) {
		require.NoError(t, err)
		ended = append(ended, e.Operation)
		switch e.Operation {
		case "first":
			deploy(t, own, shop, "unpublished", events.Succeeded)
		case "unpublished":
			publish(t, nats, own)
			deploy(t, other, shop, "theirs", events.Succeeded)
			publish(t, nats, other)
		default:
			cancel()
		}
	}
	assert.Equal(t, []string{"first", "unpublished", "theirs"}, ended)
}

func TestASilentServerDoesNotHoldTheTeamsAnswerUp(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, silent.Close()) })
	_, err = query.ReadTeam(t.Context(), query.Stream{NATS: mirror.Config{URL: silent.Addr().String()}}, query.TeamOptions{Patience: 50 * time.Millisecond})
	assert.ErrorContains(t, err, "no answer within 50ms")
	assert.ErrorIs(t, err, operation.ErrInput)
}
