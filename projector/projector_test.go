package projector_test

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// How whole operations fold is tested with the reconciler, which writes their events.

var (
	shop = events.Key{Cluster: "east", StateNamespace: "zarf", Package: "shop"}
	web  = events.Release{Namespace: "shop", Name: "web"}
	pod  = events.Object{Kind: "Pod", Namespace: "shop", Name: "web"}

	apply     = events.Step{StepRef: events.StepRef{ID: "apply", Kind: events.StepApply, Component: "front", Release: web}}
	applied   = events.StepFinished{StepRef: apply.StepRef, Outcome: events.Succeeded}
	succeeded = events.OperationFinished{Outcome: events.Succeeded, Reason: events.ReasonDeployed}
)

// opening is a deploy up to the middle of its only chart.
func opening(generation int) []events.Payload {
	return []events.Payload{
		events.OperationStarted{Kind: events.Deploy, Generation: generation, Steps: []events.Step{apply}, Deploys: []string{"front"}},
		events.StepStarted{Step: apply, Try: 1},
		events.ObjectsAnnounced{StepRef: apply.StepRef, Objects: []events.Object{pod}},
	}
}

func deploy(generation int) []events.Payload {
	return append(opening(generation), applied, succeeded, events.SecretProjected{})
}

// store is a [projector.Store] that folds each event as it is appended.
type store struct {
	t    *testing.T
	docs map[string][]byte
	log  []events.Event
}

func newStore(t *testing.T) *store { return &store{t: t, docs: map[string][]byte{}} }

func (s *store) Get(key string) []byte { return s.docs[key] }

func (s *store) Scan(prefix string) iter.Seq[[]byte] {
	var docs [][]byte
	for _, key := range slices.Sorted(maps.Keys(s.docs)) {
		if strings.HasPrefix(key, prefix) && s.docs[key] != nil {
			docs = append(docs, s.docs[key])
		}
	}
	return slices.Values(docs)
}

// append returns the package's state after the payloads.
func (s *store) append(key events.Key, operation string, payloads ...events.Payload) *projector.Package {
	s.fold(projector.NewFold(s.Get), key, operation, payloads...)
	p, err := projector.Load(s, key)
	require.NoError(s.t, err)
	return p
}

// fold stores and returns the documents that the payloads change.
func (s *store) fold(fold *projector.Fold, key events.Key, operation string, payloads ...events.Payload) map[string][]byte {
	for _, payload := range payloads {
		e, err := events.New(key, operation, events.Actor{}, payload)
		require.NoError(s.t, err)
		e, err = e.Seal("ledger", events.Head{Seq: uint64(len(s.log))}, time.Unix(int64(len(s.log)), 0))
		require.NoError(s.t, err)
		require.NoError(s.t, fold.Apply(e))
		s.log = append(s.log, e)
	}
	changes, err := fold.Changes()
	require.NoError(s.t, err)
	maps.Copy(s.docs, changes)
	maps.DeleteFunc(s.docs, func(_ string, doc []byte) bool { return doc == nil })
	return changes
}

func (s *store) unfinished() []events.Key {
	keys, err := projector.Unfinished(s)
	require.NoError(s.t, err)
	return keys
}

func TestAPackageIsUnfinishedUntilItsEndIsProjected(t *testing.T) {
	s := newStore(t)
	assert.False(t, s.append(shop, "").Known())
	assert.Equal(t, events.PhaseDeploying, s.append(shop, "op", opening(1)...).Phase)
	assert.Equal(t, "unreachable", s.append(shop, "op", events.RecoveryBlocked{Message: "unreachable"}).Blocked)

	ended := s.append(shop, "op", applied, succeeded)
	assert.Empty(t, ended.Blocked)
	assert.Equal(t, []events.Key{shop}, s.unfinished())

	assert.Equal(t, ended.Head, s.append(shop, "", events.SecretProjected{}).Head, "or the secret would be behind at once")
	assert.Empty(t, s.unfinished())
}

func TestAbandoningFailsWhatWasUnderWay(t *testing.T) {
	s := newStore(t)
	s.append(shop, "op", opening(1)...)
	p := s.append(shop, "op", events.OperationFinished{Outcome: events.Failed, Reason: events.ReasonAbandoned}, events.ProjectionAbandoned{})

	require.Len(t, p.Failures(), 1)
	assert.Equal(t, web, p.Failures()[0].Release)
	assert.Equal(t, events.ReasonAbandoned, p.Failures()[0].Reason)
	assert.False(t, p.Operation.Step(apply.ID).Running)
	assert.Empty(t, s.unfinished())
}

func TestStrayEventsChangeNothing(t *testing.T) {
	s := newStore(t)
	open := s.append(shop, "op", opening(1)...)
	assert.Equal(t, open, s.append(shop, "another", applied, succeeded))
	assert.Equal(t, open, s.append(shop, "op", events.Unknown{Name: "FromTheFuture"}))

	ended := s.append(shop, "op", applied, succeeded)
	assert.Equal(t, ended, s.append(shop, "op", events.CancelRequested{}))
}

func TestObjectsStayOnRecordUntilSeenToBeGone(t *testing.T) {
	objects := func(p *projector.Package) []events.Object { return p.Components[0].Charts[0].Objects }
	job := events.Object{Kind: "Job", Name: "migrate"}
	s := newStore(t)
	s.append(shop, "one", deploy(1)...)
	p := s.append(shop, "two", append(opening(2), events.ObjectsAnnounced{StepRef: apply.StepRef, Objects: []events.Object{job}})...)
	assert.Equal(t, []events.Object{pod, job}, objects(p))

	gone := applied
	gone.Gone = []events.Object{pod}
	assert.Equal(t, []events.Object{job}, objects(s.append(shop, "two", gone, succeeded)))

	theirs := events.Record{Phase: events.PhaseReady, Components: []events.Component{{Name: "renamed", Charts: []events.Chart{{Release: web}}}}}
	assert.Equal(t, []events.Object{job}, objects(s.append(shop, "", events.RecordAdopted{Writer: "zarf", Record: theirs})))
}

func TestGoodGenerations(t *testing.T) {
	s := newStore(t)
	var p *projector.Package
	for generation := 1; generation <= 12; generation++ {
		p = s.append(shop, "op", deploy(generation)...)
	}
	assert.Equal(t, []int{1, 4, 5, 6, 7, 8, 9, 10, 11, 12}, numbersOf(p), "those that only repeat the first go before it")

	p = s.append(shop, "", events.RecordAdopted{Writer: "zarf", Record: events.Record{Phase: events.PhaseReady, Generation: 1}})
	assert.Len(t, p.Good, 1, "another writer began counting again")

	p = s.append(shop, "", events.RemovalObserved{})
	assert.Equal(t, events.Record{Phase: events.PhaseRemoved, Reason: events.ReasonRemovedOutside, Message: p.Message}, p.Record)
	assert.Empty(t, p.Good)
}

func TestList(t *testing.T) {
	s := newStore(t)
	shopping, blue, west := shop, shop, shop
	shopping.Package, blue.Override, west.Cluster = "shop-ping", "blue", "west"
	for _, key := range []events.Key{west, shopping, blue, shop} {
		s.append(key, "op", deploy(1)...)
	}
	for filter, want := range map[projector.Filter][]events.Key{
		{}:                                 {shop, blue, shopping, west},
		{Cluster: "east", Package: "shop"}: {shop, blue},
		{Package: "shop"}:                  {shop, blue, west},
		{Override: "blue"}:                 {blue},
		{StateNamespace: "elsewhere"}:      nil,
	} {
		all, err := projector.List(s, filter)
		require.NoError(t, err)
		var got []events.Key
		for _, p := range all {
			got = append(got, p.Key)
		}
		assert.Equal(t, want, got, "%+v", filter)
	}
}

func TestIdentify(t *testing.T) {
	s := newStore(t)
	reborn := shop
	reborn.Cluster = "reborn"
	s.append(shop, "a", events.OperationStarted{Target: events.Target{Endpoint: "kind", UID: "old"}})
	s.append(reborn, "b", events.OperationStarted{Target: events.Target{Endpoint: "kind", UID: "new"}})
	s.append(shop, "a", events.CancelRequested{}) // says nothing of the cluster

	for uid, want := range map[string]string{"old": "east", "new": "reborn", "": "reborn"} {
		cluster, err := projector.Identify(s, events.Target{Endpoint: "kind", UID: uid})
		require.NoError(t, err)
		assert.Equal(t, want, cluster.ID, "UID %q", uid)
	}
	cluster, err := projector.Identify(s, events.Target{Endpoint: "kind", UID: "newer"})
	require.NoError(t, err)
	assert.Nil(t, cluster)
}

func TestReplayAnswersForThePast(t *testing.T) {
	s := newStore(t)
	then := s.append(shop, "op", opening(1)...)
	s.append(shop, "op", applied, succeeded)
	log := func(yield func(events.Event, error) bool) {
		for _, e := range s.log {
			if !yield(e, nil) {
				return
			}
		}
	}
	past, err := projector.Replay(log, func(e events.Event) bool { return !e.Time.After(then.Changed) })
	require.NoError(t, err)
	assert.Equal(t, []*projector.Package{then}, past)
}

func TestUnreadableStateIsToldFromOtherErrors(t *testing.T) {
	s := newStore(t)
	s.append(shop, "op", deploy(1)...)
	for key := range s.docs {
		s.docs[key] = []byte("{")
	}
	_, err := projector.Load(s, shop)
	assert.ErrorIs(t, err, projector.ErrUnreadable)
}
