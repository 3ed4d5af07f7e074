package mirror_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

var (
	shop  = events.Key{Cluster: "east", Package: "shop"}
	chart = events.StepRef{ID: "web", Kind: events.StepApply}

	adoption  = drafts("", events.DefinitionRecorded{}, events.RecordAdopted{})
	started   = drafts("op", events.OperationStarted{Kind: events.Deploy, Steps: []events.Step{{StepRef: chart}}}, events.StepStarted{Step: events.Step{StepRef: chart}})
	unchanged = drafts("op", events.StepFinished{StepRef: chart, Outcome: events.Skipped})
	changed   = drafts("op", events.ReleaseStatusChanged{StepRef: chart})
	succeeded = drafts("op", events.OperationFinished{Outcome: events.Succeeded})
	failed    = drafts("op", events.OperationFinished{Outcome: events.Failed})
	projected = drafts("", events.SecretProjected{})
	signed    = []events.Event{mirrortest.Draft("", events.TypeHeadSigned)}

	noChange = slices.Concat(adoption, started, unchanged, succeeded, projected, signed)
)

func drafts(operation string, payloads ...events.Payload) (all []events.Event) {
	for _, p := range payloads {
		all = append(all, mirrortest.Must(events.New(shop, operation, events.Actor{}, p)))
	}
	return all
}

// layout gives each message as the number of its event, or as a range: 1-3 for a pack, and (1-3) for a stand-in.
func layout(r mirrortest.Observer) string {
	var words []string
	for _, msg := range r.Messages() {
		held, _ := mirror.Received(&nats.Msg{Subject: msg.Subject, Data: msg.Data}).Events()
		switch first, last := held[0].First(), held[len(held)-1].Seq; {
		case strings.HasSuffix(msg.Subject, ".Packed"):
			words = append(words, fmt.Sprintf("%d-%d", first, last))
		case strings.HasSuffix(msg.Subject, "._.Withheld"):
			words = append(words, fmt.Sprintf("(%d-%d)", first, last))
		default:
			words = append(words, fmt.Sprint(last))
		}
	}
	return strings.Join(words, " ")
}

func TestOnlyWhatChangedNothingIsPacked(t *testing.T) {
	t.Parallel()
	otherPackage := slices.Clone(adoption)
	otherPackage[0].Package, otherPackage[1].Package = "blog", "blog"
	large := sized(300 << 10)
	large.Key, large.Type = shop, events.TypeGenerationsAdopted
	command := events.StepRef{ID: "migrate", Kind: events.StepAction}

	for name, c := range map[string]struct {
		// rounds are appended and published one after another.
		rounds [][]events.Event
		want   string
	}{
		"no change":               {[][]events.Event{noChange}, "1-8 6"},
		"a change":                {[][]events.Event{slices.Concat(adoption, started, changed, succeeded, projected, signed)}, "1-2 3 4 5 6 7 8"},
		"a failure":               {[][]events.Event{slices.Concat(started, unchanged, failed)}, "1 2 3 4"},
		"a removal":               {[][]events.Event{slices.Concat(drafts("op", events.OperationStarted{Kind: events.Remove}), unchanged, succeeded)}, "1 2 3"},
		"commands alone":          {[][]events.Event{slices.Concat(drafts("op", events.OperationStarted{Kind: events.Deploy, Steps: []events.Step{{StepRef: command}}}), succeeded)}, "1 2"},
		"a command and no change": {[][]events.Event{slices.Concat(started, drafts("op", events.StepFinished{StepRef: command, Outcome: events.Succeeded}))}, "1-3"},
		"slowly, no change":       {[][]events.Event{started, slices.Concat(unchanged, succeeded)}, "1-2 3-4 4"},
		"slowly, a change":        {[][]events.Event{started, slices.Concat(unchanged, changed), slices.Concat(unchanged, succeeded)}, "1-2 1 2 3 4 5 6"},
		"two packages":            {[][]events.Event{slices.Concat(adoption, otherPackage)}, "1-2 3-4"},
		"more than a pack holds":  {[][]events.Event{slices.Concat(adoption, []events.Event{large, large})}, "1-3 4-4"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, p, r := mirrortest.SetUp(t)
			for _, round := range c.rounds {
				mirrortest.Append(t, l, round...)
				require.NoError(t, p.Sync(t.Context()))
			}
			require.NoError(t, p.Flush(t.Context()))
			assert.Equal(t, c.want, layout(r))
			f := mirrortest.FleetOf(t, r)
			assert.Empty(t, f.Faults())
			assert.Equal(t, mirrortest.History(t, l), mirrortest.Collect(t, f.Events()))
		})
	}
}

func TestFiltersFindPackedEvents(t *testing.T) {
	t.Parallel()
	l, p, r := mirrortest.SetUp(t)
	mirrortest.Append(t, l, slices.Concat(noChange, started, changed)...)
	require.NoError(t, p.Sync(t.Context()))
	snapshot := mirrortest.Must(mirrortest.Dial(t, mirror.Config{URL: r.URL}).Snapshot(t.Context()))
	for filter, want := range map[mirror.Filter][]uint64{
		{Type: events.TypeOperationStarted}:  {3, 9},
		{Type: events.TypeOperationFinished}: {6},
		{Type: events.TypeHeadSigned}:        {8},
		{Package: "shop"}:                    {1, 2, 3, 4, 5, 6, 7, 6, 9, 10, 11},
	} {
		var found []uint64
		for msg, err := range snapshot.Messages(t.Context(), 0, filter) {
			require.NoError(t, err)
			held, valid := msg.Events()
			require.True(t, valid)
			for _, e := range held {
				found = append(found, e.Seq)
			}
		}
		assert.Equal(t, want, found, "%+v", filter)
	}
}

func TestTheEndOfAnOperationIsSentAgainIfOnlyItsPackArrived(t *testing.T) {
	t.Parallel()
	l, p, r := mirrortest.SetUp(t)
	mirrortest.Append(t, l, noChange...)
	require.NoError(t, p.Sync(t.Context()))
	require.NoError(t, r.EventStream().DeleteMsg(t.Context(), 2))
	require.NoError(t, p.Flush(t.Context()))
	last, err := r.EventStream().GetMsg(t.Context(), 3)
	require.NoError(t, err)
	assert.Equal(t, "decklog."+l.ID()+".shop.OperationFinished", last.Subject)
}

func TestARunningPublisherSendsWhatItHasHeldBack(t *testing.T) {
	t.Parallel()
	l, p, r := mirrortest.SetUp(t)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		p.Run(ctx, slog.New(slog.DiscardHandler))
	}()
	mirrortest.Append(t, l, slices.Concat(adoption, started)...)
	r.AwaitLength(1)
	stop()
	<-stopped
	assert.Equal(t, "1-4", layout(r))
}
