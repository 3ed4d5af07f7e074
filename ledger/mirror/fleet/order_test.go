package fleet_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

// machine publishes the events of a ledger whose clock ticks once for each.
type machine struct {
	mirrortest.Observer
	id    string
	clock time.Time
	head  events.Head
}

func (m *machine) write(operation string, payloads ...events.Payload) (last events.Event) {
	for _, payload := range payloads {
		m.clock = m.clock.Add(time.Second)
		last = mirrortest.Must(mirrortest.Must(events.New(events.Key{Package: "shop"}, operation, events.Actor{}, payload)).Seal(m.id, m.head, m.clock))
		m.head = last.Head()
		m.Inject(m.id, last.Bytes())
	}
	return last
}

// deploy returns the event that its package secret names.
func (m *machine) deploy() events.Event {
	end := m.write("op", events.OperationStarted{}, events.OperationFinished{})
	m.write("", events.SecretProjected{})
	return end
}

func (m *machine) adopt(adoption events.RecordAdopted) {
	m.write("", events.DefinitionRecorded{}, adoption)
}

func orderOf(t *testing.T, r mirrortest.Observer) (order string) {
	for _, e := range mirrortest.Collect(t, mirrortest.FleetOf(t, r).Events()) {
		order += fmt.Sprint(e.Ledger, e.Seq, " ")
	}
	return order
}

func TestEventsFollowTheirCausesWhateverTheClocksSay(t *testing.T) {
	t.Parallel()
	_, publisher, r := mirrortest.SetUp(t)
	require.NoError(t, publisher.Sync(t.Context()))
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	a, b, c := &machine{r, "a", noon, events.Head{}}, &machine{r, "b", noon.Add(-time.Hour), events.Head{}}, &machine{r, "c", noon.Add(-2 * time.Hour), events.Head{}}

	b.adopt(events.RecordAdopted{Writer: "zarf", Predecessor: a.deploy().Mark()})
	c.adopt(events.RecordAdopted{Writer: "ledger b", Changed: b.deploy().Time}) // as the first release recorded it
	a.adopt(events.RecordAdopted{Writer: "ledger c", Predecessor: c.deploy().Mark()})
	assert.Equal(t, "a1 a2 a3 b1 b2 b3 b4 b5 c1 c2 c3 c4 c5 a4 a5 ", orderOf(t, r))
}

func TestForgedCausesHideNoEvent(t *testing.T) {
	t.Parallel()
	_, publisher, r := mirrortest.SetUp(t)
	require.NoError(t, publisher.Sync(t.Context()))
	for id, other := range map[string]string{"a": "b", "b": "a"} {
		m := &machine{Observer: r, id: id, clock: time.Unix(0, 0)}
		m.adopt(events.RecordAdopted{Predecessor: events.Mark{Ledger: other, Head: events.Head{Seq: 9}}})
	}
	assert.Equal(t, "a1 a2 b1 b2 ", orderOf(t, r))
}

func TestAPackageIsReadFromItsOwnSubjects(t *testing.T) {
	t.Parallel()
	l, publisher, r := mirrortest.SetUp(t)
	all := mirrortest.Append(t, l, mirrortest.Draft("shop", "Note"), mirrortest.Draft("blog", "Note"), mirrortest.Draft("shop", "Note"))
	require.NoError(t, publisher.Sync(t.Context()))
	f := mirrortest.Must(fleet.ReadPackage(t.Context(), mirrortest.Dial(t, mirror.Config{URL: r.URL}), "shop"))
	assert.Equal(t, []events.Event{all[0], all[2]}, mirrortest.Collect(t, f.Events()))
	assert.Empty(t, f.Faults())

	var delivered uint64
	for consumer := range r.EventStream().ListConsumers(t.Context()).Info() {
		delivered += consumer.Delivered.Consumer
	}
	assert.EqualValues(t, 2, delivered)
}
