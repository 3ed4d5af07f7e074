package mirror_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

// work appends an event on each of some clusters. All of it is named after its cluster.
func work(t *testing.T, l *ledger.Ledger, clusters ...string) {
	for _, name := range clusters {
		mirrortest.Append(t, l, events.Event{
			Key: events.Key{Cluster: name, StateNamespace: name, Package: name}, Operation: name, Actor: events.Actor{User: name},
			Type: "Note", Data: json.RawMessage(`"` + name + `"`),
		})
	}
}

// signHead appends what stands for a signature by the actor of a cluster's events.
func signHead(t *testing.T, l *ledger.Ledger, user string) {
	head := mirrortest.Must(l.Last(t.Context()))
	mirrortest.Append(t, l, mirrortest.Must(events.New(events.Key{}, "", events.Actor{User: user}, events.HeadSigned{Mark: head, Key: user})))
}

func only(p *mirror.Publisher, clusters ...string) *mirror.Publisher {
	return p.Only(func(context.Context) ([]string, error) { return clusters, nil })
}

// requireSound checks that the stream has no gap, and that the chain of a ledger in it holds. It returns the runs that are withheld.
func requireSound(t *testing.T, r mirrortest.Observer, id string) (withheld string) {
	t.Helper()
	f := mirrortest.FleetOf(t, r)
	require.Empty(t, f.Faults())
	require.Len(t, f.Leaves(), 1)
	m := mirrortest.Dial(t, mirror.Config{URL: r.URL})
	projection, _ := mirrortest.Digesting()
	require.Empty(t, mirrortest.Must(fleet.ReadState(t.Context(), m, projection)).Faults)
	chain, err := ledger.Check(f.Chain(id))
	require.NoError(t, err)
	require.NoError(t, chain.CheckEnd())
	for _, run := range chain.Withheld().Runs() {
		withheld += fmt.Sprintf("(%d-%d)", run.First, run.Last)
	}
	return withheld
}

func TestALimitedStreamTellsNothingOfOtherClusters(t *testing.T) {
	t.Parallel()
	l, whole, r := mirrortest.SetUp(t)
	p := only(whole, "east", events.LocalCluster)
	lag := func() uint64 { return mirrortest.Must(mirror.LagOf(t.Context(), l, mirror.Config{URL: r.URL})).Events }

	work(t, l, "west", events.LocalCluster, "east")
	signHead(t, l, "west") // as its own work ends, the head is another cluster's
	work(t, l, "east")
	signHead(t, l, "east")
	work(t, l, "west")
	signHead(t, l, "west")
	require.NoError(t, p.Sync(t.Context()))
	assert.Equal(t, "(1-2) 3 (4-4) 5 6", layout(r))
	assert.Zero(t, lag())

	work(t, l, "west", "east", "west")
	assert.EqualValues(t, 1, lag())
	require.NoError(t, p.Sync(t.Context()))
	require.NoError(t, os.RemoveAll(mirror.CursorDir(filepath.Dir(l.Path()))))
	require.NoError(t, p.Flush(t.Context()))
	assert.Equal(t, "(1-2) 3 (4-4) 5 6 (7-9) 10", layout(r))
	assert.Equal(t, "(1-2)(4-4)(7-9)", requireSound(t, r, l.ID()))
	for _, msg := range r.Messages() {
		assert.NotRegexp(t, "west|local", fmt.Sprint(msg.Subject, msg.Header, string(msg.Data)))
	}

	require.NoError(t, r.EventStream().DeleteMsg(t.Context(), 1))
	require.NoError(t, p.Flush(t.Context()))
	assert.Equal(t, "(1-2)(4-4)(7-9)", requireSound(t, r, l.ID()), "a lost stand-in is sent again")
}

func TestEventsWinOverTheirStandIns(t *testing.T) {
	t.Parallel()
	l, p, r := mirrortest.SetUp(t)
	work(t, l, "east", "west", "north", "west", "north", "north", "east", "west")
	require.NoError(t, only(p, "east").Sync(t.Context()))
	assert.Equal(t, "(2-6)", requireSound(t, r, l.ID()))
	require.NoError(t, only(p, "west").Sync(t.Context()))
	assert.Equal(t, "(3-3)(5-6)", requireSound(t, r, l.ID()))
	require.NoError(t, p.Flush(t.Context()))
	assert.Empty(t, requireSound(t, r, l.ID()))
	assert.Equal(t, mirrortest.History(t, l), mirrortest.Collect(t, mirrortest.FleetOf(t, r).Events()))
}

func TestARestoreAmongOtherClustersEventsIsWithheldToo(t *testing.T) {
	t.Parallel()
	parent, p, r := mirrortest.SetUp(t)
	work(t, parent, "east", "west")
	require.NoError(t, only(p, "east").Sync(t.Context()))
	restored := mirrortest.RestoredFrom(t, parent)
	work(t, restored, "west", "east")
	require.NoError(t, only(mirrortest.Connect(t, restored, r.URL), "east").Flush(t.Context()))
	assert.Equal(t, "1 (2-2) (3-4) 5", layout(r))
	assert.Equal(t, "(2-4)", requireSound(t, r, restored.ID()))
}
