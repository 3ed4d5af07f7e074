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
	for name, c := range map[string]struct {
		ops  []*Outline
		want []int
	}{
		"none":                     {[]*Outline{deploy(1), op(events.Repair, "east", 1), op(events.Rollback, "east", 2)}, []int{0, 0, 0}},
		"in the middle":            {[]*Outline{deploy(1), deploy(5), deploy(6)}, []int{0, 3, 0}},
		"before the history began": {[]*Outline{deploy(3)}, []int{2}},
		"deployed anew":            {[]*Outline{deploy(1), deploy(2), op(events.Remove, "east", 0), deploy(1), deploy(2)}, []int{0, 0, 0, 0, 0}},
		"one cluster by two ids":   {[]*Outline{deploy(1), op(events.Deploy, "EAST", 2), deploy(3)}, []int{0, 0, 0}},
		"two clusters":             {[]*Outline{deploy(1), op(events.Deploy, "west", 2)}, []int{0, 1}},
	} {
		noteMissing(c.ops, strings.ToLower)
		var got []int
		for _, o := range c.ops {
			got = append(got, o.Missing)
		}
		assert.Equal(t, c.want, got, name)
	}
}
