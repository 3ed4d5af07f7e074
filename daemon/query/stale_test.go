package query

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

func TestWhetherTheTeamKnowsWhatASecretSays(t *testing.T) {
	written := func(ledger string, seq uint64, generation int) []*secret.Stored {
		return []*secret.Stored{{AdoptedAs: "print of " + ledger, Package: projector.Package{
			Key: events.Key{StateNamespace: "zarf", Package: "shop"}, Ledger: ledger, Head: events.Head{Seq: seq},
			Record: events.Record{Phase: events.PhaseReady, Generation: generation},
		}}}
	}
	known := func(change func(*projector.Summary)) []*projector.Summary {
		p := &projector.Summary{
			Key: events.Key{Cluster: "another id", StateNamespace: "zarf", Package: "shop"}, Ledger: "a", Seq: 9, Live: true, Phase: events.PhaseReady, Generation: 2,
		}
		change(p)
		return []*projector.Summary{p}
	}
	ready := known(func(*projector.Summary) {})
	removed := known(func(p *projector.Summary) { p.Live = false })
	open := known(func(p *projector.Summary) { p.Open, p.Unfinished, p.Adopted = true, true, "print of b" })
	for name, tt := range map[string]struct {
		known               []*projector.Summary
		secrets             []*secret.Stored
		wantStale, wantOpen int
	}{
		"its writer's events are there":     {known: ready, secrets: written("a", 9, 2)},
		"its writer's last events are not":  {known: ready, secrets: written("a", 10, 2), wantStale: 1},
		"another wrote the same state":      {known: ready, secrets: written("b", 1, 2)},
		"another deployed, unheard":         {known: ready, secrets: written("b", 1, 3), wantStale: 1},
		"it was restored from a backup":     {known: ready, secrets: written("b", 1, 1), wantStale: 1},
		"Zarf wrote it":                     {known: ready, secrets: written("", 0, 2), wantStale: 1},
		"it has gone":                       {known: ready, wantStale: 1},
		"it is not on record":               {secrets: written("a", 9, 2), wantStale: 1},
		"it was removed":                    {known: removed},
		"it has come back":                  {known: removed, secrets: written("a", 9, 2), wantStale: 1},
		"an operation has yet to write it":  {known: open, secrets: written("b", 1, 1), wantOpen: 1},
		"an operation has yet to create it": {known: open},
	} {
		found := compare(tt.known, tt.secrets, projector.Filter{Cluster: "east"})
		assert.Len(t, found.Stale, tt.wantStale, name)
		assert.Len(t, found.Open["a"], tt.wantOpen, name)
	}
	assert.Equal(t, ready[0].Key, compare(ready, written("b", 1, 3), projector.Filter{Cluster: "east"}).Stale[0].Key)
}
