package query

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestSkippedGenerationsAreMissing(t *testing.T) {
	t.Parallel()
	op := func(kind events.OperationKind, cluster string, generation int) *Outline {
		return &Outline{Kind: kind, Key: events.Key{Cluster: cluster, Package: "shop"}, Generation: generation}
	}
	deploy := func(generation int) *Outline { return op(events.Deploy, "east", generation) }
	heard := func(generation int) *Outline {
		o := deploy(generation)
		o.Secondhand = true
		return o
	}
	for name, c := range map[string]struct {
		ops  []*Outline
		want []int
	}{
		"none":                                {[]*Outline{deploy(1), op(events.Repair, "east", 1), op(events.Rollback, "east", 2)}, []int{0, 0, 0}},
		"in the middle":                       {[]*Outline{deploy(1), deploy(5), deploy(6)}, []int{0, 3, 0}},
		"before the history began":            {[]*Outline{deploy(3)}, []int{2}},
		"deployed anew":                       {[]*Outline{deploy(1), deploy(2), op(events.Remove, "east", 0), deploy(1), deploy(2)}, []int{0, 0, 0, 0, 0}},
		"one cluster by two ids":              {[]*Outline{deploy(1), op(events.Deploy, "EAST", 2), deploy(3)}, []int{0, 0, 0}},
		"a failure that its own ledger tells": {[]*Outline{deploy(1), heard(1), heard(1), deploy(2)}, []int{0, 0}},
		"a failure that only others tell":     {[]*Outline{deploy(1), heard(3), heard(3), deploy(4)}, []int{0, 1, 0}},
		"a repeat that a clock has delayed":   {[]*Outline{deploy(1), deploy(2), heard(1), deploy(3)}, []int{0, 0, 0}},
		"two clusters":                        {[]*Outline{deploy(1), op(events.Deploy, "west", 2)}, []int{0, 1}},
	} {
		var got []int
		for _, o := range fillGaps(c.ops, strings.ToLower) {
			got = append(got, o.Missing)
		}
		assert.Equal(t, c.want, got, name)
	}
}
