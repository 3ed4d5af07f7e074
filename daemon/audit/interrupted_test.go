package audit_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/embedded"
)

func TestASignedRecordAccountsForAnInterruptedOperation(t *testing.T) {
	t.Parallel()
	sign, verifier := newSigner(t)
	signAsOutsider, _ := newSigner(t)
	note := func(pkg, operation string) events.Event {
		return events.Event{Key: events.Key{Package: pkg}, Operation: operation, Type: "Note", Data: json.RawMessage(`"true"`)}
	}
	read, dead := note("shop", ""), note("shop", "dead")

	for name, c := range map[string]struct {
		runner []events.Event
		// last is the event that the record names, and signRecord signs the settler's ledger.
		last       int
		wrongHash  bool
		signRecord func(*operation.Home)

		interrupted, unsigned audit.Spans
	}{
		"the operation, and the reading before it": {
			runner: []events.Event{read, dead, dead}, last: 3, signRecord: sign, interrupted: audit.Spans{{First: 1, Last: 3}},
		},
		"not what came after the record": {
			runner: []events.Event{read, dead, dead}, last: 2, signRecord: sign, interrupted: audit.Spans{{First: 1, Last: 2}}, unsigned: audit.Spans{{First: 3, Last: 3}},
		},
		"not an earlier operation that nobody signed": {
			runner: []events.Event{note("shop", "earlier"), dead}, last: 2, signRecord: sign, interrupted: audit.Spans{{First: 2, Last: 2}}, unsigned: audit.Spans{{First: 1, Last: 1}},
		},
		"not another package": {
			runner: []events.Event{dead, note("blog", ""), dead}, last: 3, signRecord: sign, interrupted: audit.Spans{{First: 1, Last: 1}, {First: 3, Last: 3}}, unsigned: audit.Spans{{First: 2, Last: 2}},
		},
		"not events that have changed since": {
			runner: []events.Event{read, dead}, last: 2, wrongHash: true, signRecord: sign, unsigned: audit.Spans{{First: 1, Last: 2}},
		},
		"not if no allowed key signed the record": {
			runner: []events.Event{read, dead}, last: 2, signRecord: signAsOutsider, unsigned: audit.Spans{{First: 1, Last: 2}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runner, settler := newHome(t), newHome(t)
			written, err := runner.Ledger.Append(t.Context(), func(*ledger.View) ([]events.Event, error) { return slices.Clone(c.runner), nil })
			require.NoError(t, err)
			last := written[c.last-1].Mark()
			if c.wrongHash {
				last.Head.Hash = events.Hash(nil)
			}
			record, err := events.New(dead.Key, "", events.Actor{}, events.InterruptionRecorded{Operation: "dead", Last: last})
			require.NoError(t, err)
			_, err = settler.Ledger.Append(t.Context(), func(*ledger.View) ([]events.Event, error) { return []events.Event{record}, nil })
			require.NoError(t, err)
			c.signRecord(settler)

			for source, verify := range fleetAndExport(t, verifier, runner, settler) {
				results, err := verify()
				if c.unsigned == nil {
					require.NoError(t, err, source)
				} else {
					require.ErrorIs(t, err, audit.ErrUnproven, source)
				}
				found := results[slices.IndexFunc(results, func(v audit.Verification) bool { return v.Ledger == last.Ledger })].Signatures
				assert.Equal(t, c.unsigned, found.Unsigned, source)
				var want []audit.Interrupted
				if c.interrupted != nil {
					want = append(want, audit.Interrupted{Operation: "dead", Events: c.interrupted, Record: markOf(t, settler, 1), Signer: "ci"})
				}
				assert.Equal(t, want, found.Interrupted, source)
			}
		})
	}
}

func markOf(t *testing.T, home *operation.Home, seq uint64) (mark events.Mark) {
	require.NoError(t, home.Ledger.View(t.Context(), func(v *ledger.View) error {
		e, err := v.Event(seq)
		mark = e.Mark()
		return err
	}))
	return mark
}

// fleetAndExport returns the two ways to verify some homes together: in a stream, and in one export.
func fleetAndExport(t *testing.T, verifier audit.Verifier, homes ...*operation.Home) map[string]func() ([]audit.Verification, error) {
	server, err := embedded.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	ofFleet := verifier
	ofFleet.NATS = mirror.Config{URL: server.URL()}
	var lines []byte
	for _, home := range homes {
		require.NoError(t, audit.Flush(t.Context(), home, ofFleet.NATS, time.Minute))
		for e, err := range home.Ledger.Events(t.Context(), ledger.Query{}) {
			require.NoError(t, err)
			lines = slices.Concat(lines, e.Bytes(), []byte("\n"))
		}
	}
	file := filepath.Join(t.TempDir(), "export.jsonl")
	require.NoError(t, os.WriteFile(file, lines, 0o600))
	return map[string]func() ([]audit.Verification, error){
		"fleet": func() ([]audit.Verification, error) { return ofFleet.Fleet(t.Context()) },
		"export": func() ([]audit.Verification, error) {
			result, err := verifier.Copy(t.Context(), file, false)
			return result.PerLedger(), err
		},
	}
}
