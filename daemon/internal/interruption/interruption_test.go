package interruption

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

func TestOnlyAFinishedSettlingCounts(t *testing.T) {
	t.Parallel()
	op := func(id string, outcome events.Outcome, settles string) *query.Outline {
		return &query.Outline{ID: id, Outcome: outcome, Settles: settles}
	}
	for name, c := range map[string]struct {
		all  []*query.Outline
		want []string
	}{
		"running":                 {all: []*query.Outline{op("a", query.Open, "")}},
		"settled":                 {[]*query.Outline{op("a", query.Interrupted, ""), op("b", events.Succeeded, "a")}, []string{"a"}},
		"settled twice":           {[]*query.Outline{op("a", query.Interrupted, ""), op("b", events.Failed, "a"), op("c", events.Succeeded, "a")}, []string{"a"}},
		"being settled":           {all: []*query.Outline{op("a", query.Interrupted, ""), op("b", query.Open, "a")}},
		"its settler died too":    {[]*query.Outline{op("a", query.Interrupted, ""), op("b", query.Interrupted, "a"), op("c", events.Succeeded, "b")}, []string{"b", "a"}},
		"two that name the other": {all: []*query.Outline{op("a", query.Interrupted, "b"), op("b", query.Interrupted, "a")}},
		"never published":         {all: []*query.Outline{op("b", events.Succeeded, "a")}},
	} {
		var ids []string
		for _, dead := range settled(c.all) {
			ids = append(ids, dead.ID)
		}
		assert.Equal(t, c.want, ids, name)
	}
}
