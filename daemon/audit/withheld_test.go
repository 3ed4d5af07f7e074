package audit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/embedded"
	"github.com/decklog/decklog/ledger/mirror/fleet"
)

func noteOn(cluster string) events.Event {
	return events.Event{Key: events.Key{Cluster: cluster, Package: "shop"}, Actor: operation.CurrentActor(), Type: "Note", Data: json.RawMessage(`"true"`)}
}

func workOn(t *testing.T, home *operation.Home, clusters ...string) {
	for _, cluster := range clusters {
		_, err := home.Ledger.Append(t.Context(), func(*ledger.View) ([]events.Event, error) { return []events.Event{noteOn(cluster)}, nil })
		require.NoError(t, err)
	}
}

// eastStream publishes a home's events of the cluster east to a new server, and returns what that then holds.
func eastStream(t *testing.T, home *operation.Home) (config mirror.Config, held []events.Event) {
	server, err := embedded.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	config.URL = server.URL()
	m, err := mirror.Connect(config)
	require.NoError(t, err)
	defer m.Close()
	require.NoError(t, m.Publisher(home.Ledger).Only(func(context.Context) ([]string, error) { return []string{"east"}, nil }).Flush(t.Context()))
	f, err := fleet.Read(t.Context(), m)
	require.NoError(t, err)
	for e, err := range f.Events() {
		require.NoError(t, err)
		held = append(held, e)
	}
	return config, held
}

func exportOf(t *testing.T, all []events.Event) string {
	var lines []byte
	for _, e := range all {
		lines = slices.Concat(lines, e.Bytes(), []byte("\n"))
	}
	file := filepath.Join(t.TempDir(), "export.jsonl")
	require.NoError(t, os.WriteFile(file, lines, 0o600))
	return file
}

// passedOff returns some events with a stand-in in the place of one.
func passedOff(t *testing.T, all []events.Event, seq uint64) []events.Event {
	i := slices.IndexFunc(all, func(e events.Event) bool { return e.Seq == seq })
	standIn, err := events.Withheld{From: seq, Hash: all[i].Head().Hash}.StandIn(all[i].Ledger, seq, all[i].Prev, all[i].Time)
	require.NoError(t, err)
	return slices.Replace(slices.Clone(all), i, i+1, standIn)
}

// interleaved returns a home whose work on the clusters east and west has overlapped, and ended on west.
func interleaved(t *testing.T) (*operation.Home, audit.Verifier) {
	sign, verifier := newSigner(t)
	home := newHome(t)
	workOn(t, home, "west", "east", "west", "west", "east", "east", "west")
	sign(home) // event 8 signs east's last, and 9 the head
	sign(home)
	require.EqualValues(t, 9, headOf(t, home).Head.Seq)
	return home, verifier
}

func TestAStreamThatWithholdsOtherClustersVerifies(t *testing.T) {
	t.Parallel()
	home, verifier := interleaved(t)
	config, held := eastStream(t, home)
	want := audit.Withheld{Count: 4, Events: audit.Spans{{First: 1, Last: 1}, {First: 3, Last: 4}, {First: 7, Last: 7}}}

	result, err := verifier.Copy(t.Context(), exportOf(t, held), false)
	require.NoError(t, err)
	assert.Equal(t, want, result.Withheld)
	assert.Empty(t, result.Omitted)

	verifier.NATS, verifier.Strict = config, true
	results, err := verifier.Fleet(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, results[0].Withheld)

	result, err = verifier.Home(t.Context(), home)
	require.NoError(t, err)
	assert.Equal(t, []ledger.WitnessResult{{Witness: "the mirror at " + config.Server(), Verdict: ledger.Agrees, Through: 8}}, result.Witnesses)

	for _, part := range [][]events.Event{held, held[3:], held[:3]} {
		_, err = audit.Verifier{NATS: config, HomeDir: home.Dir}.Copy(t.Context(), exportOf(t, part), false)
		require.NoError(t, err, "events %d to %d", part[0].First(), part[len(part)-1].Seq)
	}

	_, err = audit.RestoreMirror(t.Context(), t.TempDir(), config, "", audit.RestoreOptions{})
	require.ErrorIs(t, err, operation.ErrInput)
	require.ErrorContains(t, err, "withholds event 1 of ledger "+home.Ledger.ID())
}

func TestNoEventOfTheClusterPassesAsWithheld(t *testing.T) {
	t.Parallel()
	home, _ := interleaved(t)
	config, held := eastStream(t, home)
	for _, seq := range []uint64{2, 5, 6} {
		_, err := audit.Verifier{}.Copy(t.Context(), exportOf(t, passedOff(t, held, seq)), true)
		require.ErrorIs(t, err, ledger.ErrDamaged)
		require.ErrorContains(t, err, fmt.Sprintf("event %d is missing: it is passed off as withheld", seq))
	}
	_, err := audit.Verifier{}.Copy(t.Context(), exportOf(t, passedOff(t, held, 8)), false)
	require.ErrorIs(t, err, audit.ErrUnproven, "no event follows the last stand-in")

	// A stand-in takes any event before it, so only the next link shows that this one is not the ledger's.
	forged, err := noteOn("east").Seal(held[1].Ledger, held[1].Head(), time.Now())
	require.NoError(t, err)
	standIn, err := events.Withheld{From: 4, Hash: held[3].Prev}.StandIn(forged.Ledger, 4, forged.Head().Hash, time.Now())
	require.NoError(t, err)
	_, err = audit.Verifier{}.Copy(t.Context(), exportOf(t, slices.Concat(held[:2], []events.Event{forged, standIn}, held[3:])), true)
	require.ErrorContains(t, err, "event 3 was inserted")

	conn, err := nats.Connect(config.URL)
	require.NoError(t, err)
	defer conn.Close()
	js, err := conn.JetStream()
	require.NoError(t, err)
	require.NoError(t, js.DeleteMsg(mirror.Stream, 4))
	_, err = js.Publish("decklog."+forged.Ledger+"._.Withheld", passedOff(t, held, 5)[3].Bytes())
	require.NoError(t, err)
	_, err = audit.Verifier{NATS: config}.Fleet(t.Context())
	require.ErrorContains(t, err, "event 5 is missing: it is passed off as withheld")
}

func TestWhatAnEarlierVersionWroteIsWithheldOnThePublishersWord(t *testing.T) {
	t.Parallel()
	var unlinked []events.Event
	var head events.Head
	for _, cluster := range []string{"east", "west", "east", "east", "west"} {
		e, err := noteOn(cluster).Seal("earlier", head, time.Now())
		require.NoError(t, err)
		unlinked = append(unlinked, e)
		head = e.Head()
	}
	dir := t.TempDir()
	_, err := audit.RestoreFile(t.Context(), dir, exportOf(t, unlinked), audit.RestoreOptions{})
	require.NoError(t, err)
	home, err := operation.OpenHome(t.Context(), dir)
	require.NoError(t, err)
	sign, signers := newSigner(t)
	workOn(t, home, "east")
	sign(home)
	config, held := eastStream(t, home)

	results, err := audit.Verifier{NATS: config}.Fleet(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "events 2, 5 to 6, 8", results[1].Withheld.Events.String(), "west's events, the restore after one, and their signature")
	assert.Equal(t, "event 2", results[1].Withheld.Unproven.String())
	assert.Contains(t, results[1].Doubt(), "only the publisher says")

	result, err := signers.Copy(t.Context(), exportOf(t, held), false)
	require.ErrorIs(t, err, audit.ErrUnproven)
	assert.Equal(t, "event 1", result.Ledgers[0].Signatures.Unsigned.String(), "a signature crosses only the run that a link does")

	_, err = audit.Verifier{HomeDir: dir}.Copy(t.Context(), exportOf(t, passedOff(t, held, 3)), false)
	require.ErrorContains(t, err, "event 3 is missing: it is passed off as withheld", "the ledger itself shows it")
}
