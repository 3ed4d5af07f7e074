package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestHowARollbackEnds(t *testing.T) {
	const (
		both = "one/rollback/a one/rollback/c"
		back = "Ready/RolledBack one(a@v1 c@v1)"
	)
	for name, tt := range map[string]struct {
		next   []string
		script script
		want   ending
	}{
		"each chart returns":      {[]string{"one:a,c"}, nil, ending{both, back, ""}},
		"a dropped chart returns": {[]string{"one:a"}, nil, ending{both, back, ""}},
		"a rename is taken back":  {[]string{"two:a,c"}, nil, ending{both, back, ""}},
		"what was added goes first": {[]string{"one:a,c,d", "two:b"}, nil, ending{
			before + chartB + " two/after/1 two/onSuccess/1 one/uninstall/d one/purge/d " + both, back, "",
		}},
		"a crash is carried to the end": {[]string{"one:a,c"}, script{"one/rollback/a": {crashes}}, ending{
			"one/rollback/a " + both, back, "",
		}},
		"a cancel stops the chart in flight": {[]string{"one:a,c"}, script{"one/rollback/a": {cancelled}}, ending{
			"one/rollback/a", "Failed/Cancelled one!(a@v1! c@v2)", "one/a:Cancelled",
		}},
		"a chart fails": {[]string{"one:a,c"}, script{"one/rollback/a": {fails}}, ending{
			"one/rollback/a", "Failed/ChartFailed one!(a@v1! c@v2)", "one/a:ChartFailed",
		}},
		"an added chart will not go": {[]string{"one:a,c,d"}, script{"one/uninstall/d": keepsFailing}, ending{
			"one/uninstall/d one/uninstall/d one/uninstall/d", "Failed/ChartFailed one!(a@v2 c@v2 ~d@v2!)", "one/d:ChartFailed",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := deployed(t, "one:a,c")
			w.deploy(events.Keep, tt.next...)
			w.with(tt.script).rollback(1)
			assert.Equal(t, tt.want, w.ending())
			assert.Equal(t, 3, w.p.Generation)
			assert.Equal(t, "v1", w.p.Definition.Version)
			assert.Equal(t, 1, w.p.Operation.Step("one/rollback/ns/a").To.Number)
		})
	}
}

func TestRollbackKeepsAReleaseThatWasTakenOver(t *testing.T) {
	w := deployed(t, "one:a")
	w.helm[release("theirs")] = events.Found{Latest: events.Revision{Number: 1}, Deployed: events.Revision{Number: 1}}
	w.deploy(events.Keep, "one:a,theirs")
	w.rollback(1)
	assert.Equal(t, ending{"one/rollback/a", "Ready/RolledBack one(a@v1 ~theirs@v2)", ""}, w.ending())
}
