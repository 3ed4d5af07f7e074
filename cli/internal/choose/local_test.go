package choose

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

type records = []*projector.Package

func shopRecord(cluster string, phase events.Phase, seq uint64) *projector.Package {
	return &projector.Package{Key: events.Key{Cluster: cluster, Package: "shop"}, Record: events.Record{Phase: phase}, Head: events.Head{Seq: seq}}
}

func TestAChangeIsForTheLocalPackageOnlyIfTheClusterHasNone(t *testing.T) {
	local, localGone := shopRecord(events.LocalCluster, events.PhaseReady, 1), shopRecord(events.LocalCluster, events.PhaseRemoved, 1)
	remote, remoteGone := shopRecord("c", events.PhaseReady, 2), shopRecord("c", events.PhaseRemoved, 2)
	down, unknown := assert.AnError, &query.NameError{Name: "shop"}
	ambiguous := &query.NameError{Name: "shop", Candidates: make([]events.Key, 2)}
	for name, tt := range map[string]struct {
		known   records
		failure error
		want    *projector.Package
	}{
		"the cluster is down":              {records{local, remote}, down, local},
		"the cluster does not have it":     {records{local}, unknown, local},
		"the cluster has removed it":       {records{local, remoteGone}, nil, local},
		"it is already removed":            {records{localGone}, down, localGone},
		"the cluster has it":               {records{local, remote}, nil, nil},
		"another tool deployed it there":   {records{local}, nil, nil},
		"the cluster has several":          {records{local}, ambiguous, nil},
		"it has moved to one that is down": {records{localGone, remote}, down, nil},
		"there is no local one":            {records{remote}, down, nil},
	} {
		assert.Equal(t, tt.want, localFallback("shop", tt.known, remote.Key, tt.failure), name)
	}
}

func TestAQueryShowsTheLivelierOfTwoRecords(t *testing.T) {
	older, newer := shopRecord("c", events.PhaseReady, 2), shopRecord(events.LocalCluster, events.PhaseFailed, 3)
	removed, open := shopRecord(events.LocalCluster, events.PhaseRemoved, 4), shopRecord("c", events.PhaseDeploying, 1)
	open.Operation = &projector.Operation{}
	assert.Equal(t, records{newer}, withoutOlderCopies(records{older, newer}))
	assert.Equal(t, records{older}, withoutOlderCopies(records{older, removed}))
	assert.Equal(t, records{open}, withoutOlderCopies(records{open, newer}))
}
