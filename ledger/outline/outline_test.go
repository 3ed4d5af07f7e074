package outline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/outline"
)

var (
	noon = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
	shop = events.Key{Cluster: "east", StateNamespace: "zarf", Package: "shop"}
	blog = events.Key{Cluster: "east", StateNamespace: "zarf", Package: "blog"}

	web       = events.StepRef{ID: "apply/web", Kind: events.StepApply, Chart: "web", Release: events.Release{Namespace: "shop", Name: "web"}}
	started   = events.OperationStarted{Kind: events.Deploy, Steps: []events.Step{{StepRef: web}}}
	succeeded = events.OperationFinished{Outcome: events.Succeeded, Reason: events.ReasonDeployed}
	edited    = events.DriftFound{Drift: events.Drift{Kind: events.DriftEdited}}
)

// story is what some ledgers have written. Each has a clock of its own, which each event moves on by a second.
type story struct {
	t      *testing.T
	events []events.Event
	heads  map[string]events.Head
	clocks map[string]time.Duration
}

func newStory(t *testing.T) *story {
	return &story{t: t, heads: map[string]events.Head{}, clocks: map[string]time.Duration{}}
}

// write returns the mark of the last event that it has written.
func (s *story) write(ledger string, key events.Key, operation string, payloads ...events.Payload) events.Mark {
	for _, payload := range payloads {
		e, err := events.New(key, operation, events.Actor{User: "ci"}, payload)
		require.NoError(s.t, err)
		e, err = e.Seal(ledger, s.heads[ledger], noon.Add(s.clocks[ledger]))
		require.NoError(s.t, err)
		s.heads[ledger] = e.Head()
		s.clocks[ledger] += time.Second
		s.events = append(s.events, e)
	}
	return events.Mark{Ledger: ledger, Head: s.heads[ledger]}
}

func (s *story) adopt(ledger string, of events.Mark, abandoned string) {
	s.write(ledger, shop, "", events.RecordAdopted{Writer: "ledger " + of.Ledger, Predecessor: of, Abandoned: abandoned})
}

// outlinesOf outlines events in pages of some length.
func outlinesOf(all []events.Event, perPage int) []*outline.Outline {
	var set outline.Set
	for some := range slices.Chunk(all, perPage) {
		var page outline.Page
		for _, e := range some {
			page.Add(e, 0)
		}
		set.Add(&page)
	}
	return set.Outlines()
}

func describe(outlines []*outline.Outline) (lines []string) {
	for _, o := range outlines {
		lines = append(lines, fmt.Sprint(o.ID, " ", o.Outcome, " ", o.Ended.Sub(o.Started)))
	}
	return lines
}

func TestOrderAndOutcomes(t *testing.T) {
	dead := func(s *story) events.Mark { return s.write("a", shop, "dead", started, events.StepStarted{}) }
	for name, c := range map[string]struct {
		tell func(*story)
		want []string
	}{
		"unrelated operations go by their times": {func(s *story) {
			s.clocks["a"] = time.Hour
			s.write("a", shop, "late", started, succeeded)
			s.write("b", blog, "early", started)
		}, []string{"early Open 0s", "late Succeeded 1s"}},
		"slow clocks do not turn a package's operations round": {func(s *story) {
			s.clocks["b"], s.clocks["c"] = -time.Hour, -2*time.Hour
			s.adopt("b", s.write("a", shop, "first", started, succeeded), "")
			s.adopt("c", s.write("b", shop, "second", started, succeeded), "")
			s.write("c", shop, "third", started, succeeded)
		}, []string{"first Succeeded 1s", "second Succeeded 1s", "third Succeeded 1s"}},
		"the first release recorded a time in place of a mark": {func(s *story) {
			s.clocks["b"] = -time.Hour
			s.write("a", shop, "first", started, succeeded)
			s.write("b", shop, "", events.RecordAdopted{Writer: "ledger a", Changed: noon.Add(time.Second)})
			s.write("b", shop, "second", started, succeeded)
		}, []string{"first Succeeded 1s", "second Succeeded 1s"}},
		"a restored ledger ends its parent's operation": {func(s *story) {
			parent := dead(s)
			s.heads["b"], s.clocks["b"] = parent.Head, time.Minute
			s.write("b", events.Key{}, "", events.LedgerRestored{Parent: parent})
			s.write("b", shop, "dead", events.OperationFinished{Outcome: events.Failed, Reason: events.ReasonInterrupted})
		}, []string{"dead Failed 1m1s"}},
		"an interruption on record, and a late cancel": {func(s *story) {
			s.clocks["b"] = time.Hour
			last := dead(s)
			s.write("b", shop, "dead", events.CancelRequested{}, events.CancelRequested{}, events.CancelRequested{})
			s.write("b", shop, "", events.InterruptionRecorded{Operation: "dead", Last: last})
		}, []string{"dead Interrupted 1s"}},
		"a settling that names it": {func(s *story) {
			s.clocks["b"] = time.Hour
			dead(s)
			s.write("b", shop, "settling", events.OperationStarted{Kind: events.Settle, Settles: "dead"}, succeeded)
		}, []string{"dead Interrupted 1s", "settling Succeeded 1s"}},
		"abandoned and settled": {func(s *story) {
			s.adopt("b", dead(s), "dead")
			s.write("b", shop, "settling", events.OperationStarted{Kind: events.Settle})
		}, []string{"dead Interrupted 1s", "settling Open 0s"}},
		"a look at a running operation does not end it": {func(s *story) {
			s.adopt("b", dead(s), "dead")
			s.write("b", blog, "other", started)
		}, []string{"dead Open 1s", "other Open 0s"}},
		"its own end wins": {func(s *story) {
			s.write("b", shop, "", events.InterruptionRecorded{Operation: "dead", Last: dead(s)})
			s.write("a", shop, "dead", succeeded)
		}, []string{"dead Succeeded 2s"}},
		"its end never arrived": {func(s *story) {
			last := dead(s)
			last.Head.Seq += 5
			s.adopt("b", last, "")
			s.write("b", shop, "next", started)
		}, []string{"dead Unknown 1s", "next Open 0s"}},
		"a burst of drift is one line, until a pause or an operation": {func(s *story) {
			s.write("a", shop, "", edited, edited)
			s.write("a", blog, "", edited)
			s.write("a", shop, "", edited)
			s.clocks["a"] += time.Hour
			s.write("a", shop, "", edited, events.DriftCleared{}, edited)
			s.write("a", shop, "repair", started, events.DriftCleared{}, succeeded)
			s.write("a", shop, "", edited)
		}, []string{" Found 3s", " Found 0s", " Found 0s", " Cleared 0s", " Found 0s", "repair Succeeded 2s", " Found 0s"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			c.tell(s)
			assert.Equal(t, c.want, describe(outlinesOf(s.events, len(s.events))))

			repeated := slices.Concat(s.events, s.events)
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(repeated), func(i, j int) { repeated[i], repeated[j] = repeated[j], repeated[i] })
			for perPage := 1; perPage < 5; perPage++ {
				assert.Equal(t, c.want, describe(outlinesOf(repeated, perPage)), "repeated and shuffled, %d to a page", perPage)
			}
		})
	}
}

func TestLedgersThatClaimToFollowEachOtherAreListedAllTheSame(t *testing.T) {
	s := newStory(t)
	s.adopt("a", events.Mark{Ledger: "b", Head: events.Head{Seq: 9}}, "")
	s.adopt("b", s.write("a", shop, "one", started, succeeded), "")
	s.write("b", shop, "two", started, succeeded)
	assert.Len(t, outlinesOf(s.events, 10), 2)
}

func TestWhatChangedAndWhatFailed(t *testing.T) {
	action, undo := events.StepRef{ID: "migrate", Kind: events.StepAction}, web
	undo.Kind, undo.Chart = events.StepRollback, "db"
	ran := []events.Payload{events.StepStarted{}, events.StepFinished{StepRef: action, Outcome: events.Succeeded}}
	failure := func(step events.StepRef, reason events.Reason) events.Payload {
		return events.StepFinished{StepRef: step, Outcome: events.Failed, Reason: reason}
	}
	for name, c := range map[string]struct {
		payloads []events.Payload
		changed  bool
		failed   []string
	}{
		"an unchanged chart and an action": {payloads: append([]events.Payload{started, events.StepFinished{StepRef: web, Reason: events.ReasonUnchanged}}, ran...)},
		"only an action":                   {payloads: append([]events.Payload{events.OperationStarted{Kind: events.Deploy}}, ran...), changed: true},
		"a revision":                       {payloads: []events.Payload{started, events.ReleaseStatusChanged{StepRef: web}}, changed: true},
		"a cancelled chart":                {payloads: []events.Payload{started, failure(web, events.ReasonCancelled)}},
		"a failure that a retry overcame":  {payloads: []events.Payload{started, failure(web, events.ReasonTimeout), succeeded}},
		"two tries and a failed rollback": {
			payloads: []events.Payload{started, failure(web, events.ReasonTimeout), failure(web, events.ReasonTimeout), failure(undo, events.ReasonTimeout)},
			failed:   []string{"web"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.write("a", shop, "op", c.payloads...)
			o := outlinesOf(s.events, 1)[0]
			assert.Equal(t, c.changed, o.Changed)
			assert.Equal(t, c.failed, o.FailedCharts)
		})
	}
}

func TestEachEventTypeHasABit(t *testing.T) {
	assert.LessOrEqual(t, len(events.Types()), 64)
}
