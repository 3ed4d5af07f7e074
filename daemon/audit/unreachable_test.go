package audit

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func TestAWitnessThatCannotBeAskedNeedsAnotherToMakeUpForIt(t *testing.T) {
	var marks []events.Mark
	chain, err := ledger.Check(func(yield func(events.Event, error) bool) {
		var head events.Head
		for range 3 {
			e, err := events.New(events.Key{Cluster: "c", StateNamespace: "zarf", Package: "shop"}, "", events.Actor{}, events.SecretProjected{})
			require.NoError(t, err)
			e, err = e.Seal("ledger", head, time.Unix(1, 0))
			require.NoError(t, err)
			head, marks = e.Head(), append(marks, e.Mark())
			yield(e, nil)
		}
	})
	require.NoError(t, err)

	down := markSeq(nil, errors.New("refused"))
	var (
		clusterDown   = ledger.Witness{Name: "cluster", Marks: down}
		clusterAgrees = ledger.Witness{Name: "cluster", Marks: markSeq(marks[1:2], nil)}
		clusterSilent = ledger.Witness{Name: "cluster", Marks: markSeq(nil, nil)}
		mirrorDown    = ledger.Witness{Name: "mirror", Whole: true, Marks: down}
		mirrorLags    = ledger.Witness{Name: "mirror", Whole: true, Marks: markSeq(marks[:2], nil)}
		mirrorHasAll  = ledger.Witness{Name: "mirror", Whole: true, Marks: markSeq(marks, nil)}
	)
	for name, tt := range map[string]struct {
		witnesses []ledger.Witness
		heads     []events.Mark
		want      error
	}{
		"there is none to ask":            {nil, nil, nil},
		"the only cluster is down":        {[]ledger.Witness{clusterDown}, nil, ErrUnproven},
		"one of two clusters is down":     {[]ledger.Witness{clusterAgrees, clusterDown}, nil, ErrUnproven},
		"the mirror lags":                 {[]ledger.Witness{mirrorLags, clusterDown}, nil, ErrUnproven},
		"the mirror has the last event":   {[]ledger.Witness{mirrorHasAll, clusterDown}, nil, nil},
		"an earlier head was noted":       {[]ledger.Witness{clusterDown}, marks[:1], ErrUnproven},
		"the last head was noted":         {[]ledger.Witness{clusterDown}, marks[2:], nil},
		"the mirror is the only witness":  {[]ledger.Witness{mirrorDown, clusterSilent}, marks[:1], ErrUnproven},
		"a cluster stands for the mirror": {[]ledger.Witness{mirrorDown, clusterAgrees}, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := Verifier{}.checkWitnesses(chain, nil, tt.witnesses, tt.heads)
			assert.ErrorIs(t, err, tt.want)
			assert.Equal(t, tt.want == nil, result.Intact)
		})
	}
}
