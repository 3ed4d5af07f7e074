package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func TestWitnesses(t *testing.T) {
	t.Parallel()
	// The child is restored from the parent's first three events, and its own are 4 to 6.
	parent, dir := all(t, filled(t, 5)), t.TempDir()
	_, err := restore(t, dir, each(parent[:3]))
	require.NoError(t, err)
	l := open(t, dir)
	add(t, l, note("shop", "a"), note("shop", "b"))
	child := all(t, l)
	chain, err := ledger.Check(each(child[:5]))
	require.NoError(t, err)
	forged := func(e events.Event) events.Mark {
		return events.Mark{Ledger: e.Ledger, Head: events.Head{Seq: e.Seq, Hash: events.Hash(nil)}}
	}
	unrelated := all(t, filled(t, 1))[0].Mark()

	for _, tc := range []struct {
		marks   []events.Mark
		mayLead bool
		verdict ledger.Verdict
		through uint64
		detail  string
	}{
		{marks: []events.Mark{child[4].Mark(), parent[0].Mark(), unrelated}, verdict: ledger.Agrees, through: 5, detail: "gaps, the first at event 2"},
		{marks: []events.Mark{unrelated}, verdict: ledger.Silent},
		{marks: []events.Mark{parent[2].Mark(), parent[4].Mark()}, verdict: ledger.Ahead, through: 3, detail: "went on to event 5"},
		{marks: []events.Mark{child[5].Mark()}, verdict: ledger.Disagrees, detail: "event 6 is missing"},
		{marks: []events.Mark{child[5].Mark()}, mayLead: true, verdict: ledger.Ahead, detail: "gone on from event 5 to event 6"},
		{marks: []events.Mark{forged(child[4]), forged(parent[1])}, mayLead: true, verdict: ledger.Disagrees, detail: "event 2 had another hash"},
	} {
		got := chain.Compare(ledger.Witness{Name: "it", Marks: each(tc.marks), MayLead: tc.mayLead, Whole: true})
		assert.Equal(t, tc.verdict, got.Verdict, got)
		assert.Equal(t, tc.through, got.Through, got)
		assert.Contains(t, got.Detail, tc.detail)
	}

	for _, noted := range []events.Mark{parent[1].Mark(), {Head: child[3].Head()}, {Head: events.Head{Hash: child[4].Head().Hash}}} {
		assert.NoError(t, chain.CompareNoted(noted).Err())
	}
	for want, noted := range map[string]events.Mark{
		"no event is of ledger":    unrelated,
		"no event has its hash":    {Head: events.Head{Hash: unrelated.Head.Hash}},
		"event 6 is missing":       child[5].Mark(),
		"event 4 had another hash": parent[3].Mark(),
	} {
		err := chain.CompareNoted(noted).Err()
		require.ErrorIs(t, err, ledger.ErrDamaged)
		assert.ErrorContains(t, err, want)
	}
}
