package operation

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestACancelAsksTheClusterUnlessThisHomeHasTheAnswer(t *testing.T) {
	inCluster, local := &events.Key{Cluster: "c", Package: "shop"}, &events.Key{Cluster: events.LocalCluster, Package: "shop"}
	for name, tt := range map[string]struct {
		known         *events.Key
		cancelledHere string
		want          bool
	}{
		"unknown to this home":       {nil, "", true},
		"idle in this home":          {inCluster, "", true},
		"open in this home":          {inCluster, "op", false},
		"idle and without a cluster": {local, "", false},
		"open and without a cluster": {local, "op", false},
	} {
		assert.Equal(t, tt.want, asksCluster(tt.known, tt.cancelledHere), name)
	}
}

func TestACancelPassesOverAnUnreachableClusterOnlyForAKnownPackage(t *testing.T) {
	known := &events.Key{Cluster: "c", Package: "shop"}
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	for name, tt := range map[string]struct {
		known   *events.Key
		reached *Site
		cancel  context.Context
		want    error
	}{
		"the cluster is down":          {known, nil, nil, nil},
		"the home has no record":       {nil, nil, nil, assert.AnError},
		"the cluster refused the name": {known, &Site{}, nil, assert.AnError},
		"the user has interrupted":     {known, nil, interrupted, assert.AnError},
	} {
		locate := func(context.Context) (*Site, events.Key, error) { return tt.reached, events.Key{}, assert.AnError }
		key, operation, err := (&Runner{Cancel: tt.cancel}).cancelThroughCluster(t.Context(), CancelTarget{Known: tt.known, Locate: locate})
		assert.Equal(t, tt.want, err, name)
		assert.Empty(t, operation, name)
		assert.Equal(t, tt.want == nil, key == *known, name)
	}
}

func TestInterruptibleEndsWithTheCauseOfTheCancel(t *testing.T) {
	cancel, interrupt := context.WithCancelCause(t.Context())
	runner := &Runner{Cancel: cancel}
	before, stop := runner.Interruptible(t.Context())
	defer stop()
	require.NoError(t, before.Err())

	interrupt(assert.AnError)
	after, stop := runner.Interruptible(t.Context())
	defer stop()
	assert.Equal(t, assert.AnError, context.Cause(after))
	<-before.Done()
	assert.Equal(t, assert.AnError, context.Cause(before))
}
