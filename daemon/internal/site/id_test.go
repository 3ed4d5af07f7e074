package site

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestHomesShareAnIDAndNoHomeConfusesTwoAddresses(t *testing.T) {
	at := func(address, uid string) *cluster.Cluster {
		return &cluster.Cluster{Target: events.Target{Server: address, Endpoint: address, UID: uid}}
	}
	fresh := func() *home.Home { return &home.Home{Dir: t.TempDir()} }
	outside, inside := at("outside", "1"), at("inside", "1")

	h := fresh()
	shared := chooseID(h, nil, outside)
	assert.Equal(t, shared, chooseID(fresh(), nil, inside))
	assert.Equal(t, shared, chooseID(h, nil, outside))
	assert.NotEqual(t, shared, chooseID(h, nil, inside), "it may be a clone, and nothing is on record yet")
	assert.NotEqual(t, shared, chooseID(h, nil, at("outside", "2")), "it was rebuilt")

	restored := []*projector.Cluster{{ID: shared, Target: outside.Target}}
	assert.NotEqual(t, shared, chooseID(fresh(), restored, inside))
	assert.Equal(t, "old", chooseID(fresh(), []*projector.Cluster{{ID: "old", Target: outside.Target}}, outside))
}
