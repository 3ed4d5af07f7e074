package audit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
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

// appendNotes appends an event about each package. The fold ignores their type, so no cluster is on record.
func appendNotes(ctx context.Context, home *operation.Home, packages ...string) error {
	var drafts []events.Event
	for _, name := range packages {
		drafts = append(drafts, events.Event{Key: events.Key{Package: name}, Type: "Note", Data: json.RawMessage(`"true"`)})
	}
	_, err := home.Ledger.Append(ctx, func(*ledger.View) ([]events.Event, error) { return drafts, nil })
	return err
}

func newHome(t *testing.T, packages ...string) *operation.Home {
	t.Helper()
	home, err := operation.OpenHome(t.Context(), t.TempDir())
	require.NoError(t, err)
	require.NoError(t, appendNotes(t.Context(), home, packages...))
	return home
}

func headOf(t *testing.T, home *operation.Home) events.Mark {
	t.Helper()
	head, err := audit.Head(t.Context(), home)
	require.NoError(t, err)
	return head
}

// export writes the events with some numbers to a file, in JSON Lines.
func export(t *testing.T, home *operation.Home, seqs ...uint64) string {
	t.Helper()
	var lines []byte
	for e, err := range home.Ledger.Events(t.Context(), ledger.Query{}) {
		require.NoError(t, err)
		if slices.Contains(seqs, e.Seq) {
			lines = slices.Concat(lines, e.Bytes(), []byte("\n"))
		}
	}
	file := filepath.Join(t.TempDir(), "export.jsonl")
	require.NoError(t, os.WriteFile(file, lines, 0o600))
	return file
}

func TestAHomeIsProvenOnlyByAWitness(t *testing.T) {
	t.Parallel()
	home := newHome(t, "shop", "shop")
	result, err := audit.Verifier{}.Home(t.Context(), home)
	require.NoError(t, err)
	assert.True(t, result.Intact)
	assert.Equal(t, headOf(t, home).Head, result.Head)

	strict := audit.Verifier{Strict: true}
	_, err = strict.Home(t.Context(), home)
	require.ErrorIs(t, err, audit.ErrUnproven)
	require.NoError(t, audit.Flush(t.Context(), home, mirror.Config{}, time.Minute))
	result, err = strict.Home(t.Context(), home)
	require.NoError(t, err)
	assert.Equal(t, []ledger.WitnessResult{{Witness: "the mirror at the embedded server", Verdict: ledger.Agrees, Through: 2}}, result.Witnesses)
}

func TestANotedHeadShowsACutTail(t *testing.T) {
	t.Parallel()
	home := newHome(t, "shop")
	earlier, err := os.ReadFile(home.Ledger.Path())
	require.NoError(t, err)
	require.NoError(t, appendNotes(t.Context(), home, "shop"))
	verifier := audit.Verifier{Heads: []events.Mark{headOf(t, home)}}

	require.NoError(t, os.WriteFile(home.Ledger.Path(), earlier, 0o600))
	home, err = operation.OpenHome(t.Context(), home.Dir)
	require.NoError(t, err)
	result, err := verifier.Home(t.Context(), home)
	require.ErrorIs(t, err, ledger.ErrDamaged)
	assert.NotErrorIs(t, err, audit.ErrDamagedCopy)
	assert.False(t, result.Intact)
}

func TestGapsInAnExportNeedTheLedger(t *testing.T) {
	t.Parallel()
	home := newHome(t, "shop", "blog", "shop", "shop", "shop")
	filtered := export(t, home, 1, 3, 4, 5)

	_, err := audit.Verifier{}.Copy(t.Context(), filtered, false)
	require.ErrorIs(t, err, audit.ErrUnproven)
	result, err := audit.Verifier{}.Copy(t.Context(), filtered, true)
	require.NoError(t, err)
	assert.Equal(t, audit.Spans{{First: 2, Last: 2}}, result.Omitted)

	withHome := audit.Verifier{HomeDir: home.Dir}
	_, err = withHome.Copy(t.Context(), filtered, false)
	require.NoError(t, err)
	_, err = withHome.Copy(t.Context(), export(t, home, 1, 3, 5), false)
	require.ErrorIs(t, err, audit.ErrDamagedCopy)
	assert.ErrorContains(t, err, "event 4 is missing")
}

func TestAChangedCopyNeitherVerifiesNorRestores(t *testing.T) {
	t.Parallel()
	file := export(t, newHome(t, "shop", "blog", "shop", "shop"), 1, 2, 3, 4)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, bytes.Replace(text, []byte(`"blog"`), []byte(`"wiki"`), 1), 0o600))

	_, err = audit.Verifier{}.Copy(t.Context(), file, false)
	require.ErrorIs(t, err, audit.ErrDamagedCopy)
	require.ErrorContains(t, err, "event 2 was changed")

	dir := t.TempDir()
	_, err = audit.RestoreFile(t.Context(), dir, file, audit.RestoreOptions{})
	require.ErrorIs(t, err, audit.ErrDamagedCopy)
	assert.NoFileExists(t, ledger.File(dir))
	restoration, err := audit.RestoreFile(t.Context(), dir, file, audit.RestoreOptions{Through: 1})
	require.NoError(t, err)
	assert.EqualValues(t, 1, restoration.Parent.Head.Seq)
}

func TestRestoreGivesUpEventsOnlyWithConsent(t *testing.T) {
	t.Parallel()
	home, backup := newHome(t, "shop"), filepath.Join(t.TempDir(), "backup.db")
	saved, err := audit.Backup(t.Context(), home, backup)
	require.NoError(t, err)
	require.NoError(t, appendNotes(t.Context(), home, "blog"))
	head := headOf(t, home)

	_, err = audit.RestoreFile(t.Context(), home.Dir, backup, audit.RestoreOptions{})
	require.ErrorIs(t, err, operation.ErrInput)
	declined := errors.New("declined")
	_, err = audit.RestoreFile(t.Context(), home.Dir, backup, audit.RestoreOptions{Confirm: func(last events.Mark, restored uint64) error {
		assert.Equal(t, head, last)
		assert.EqualValues(t, 1, restored)
		return declined
	}})
	require.ErrorIs(t, err, declined)
	assert.Equal(t, head, headOf(t, home))

	restoration, err := audit.RestoreFile(t.Context(), home.Dir, backup, audit.RestoreOptions{Force: true})
	require.NoError(t, err)
	assert.Equal(t, saved, restoration.Parent)
	assert.FileExists(t, restoration.Replaced)
}

func TestAFleetVerifiesAndRestoresLedgerByLedger(t *testing.T) {
	t.Parallel()
	server, err := embedded.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	nats := mirror.Config{URL: server.URL()}
	first, second := newHome(t, "shop"), newHome(t, "blog", "blog")
	for _, home := range []*operation.Home{first, second} {
		require.NoError(t, audit.Flush(t.Context(), home, nats, time.Minute))
	}
	heads := []events.Mark{headOf(t, first), headOf(t, second)}

	results, err := audit.Verifier{NATS: nats, Heads: heads, Strict: true}.Fleet(t.Context())
	require.NoError(t, err)
	assert.Len(t, results, 2)
	require.NoError(t, appendNotes(t.Context(), first, "shop"))
	_, err = audit.Verifier{NATS: nats, Heads: []events.Mark{headOf(t, first)}}.Fleet(t.Context())
	require.ErrorIs(t, err, audit.ErrDamagedCopy, "the stream lacks that head")

	dir := t.TempDir()
	_, err = audit.RestoreMirror(t.Context(), dir, nats, "", audit.RestoreOptions{})
	choice, ok := errors.AsType[*audit.LedgerChoiceError](err)
	require.True(t, ok, err)
	assert.Len(t, choice.Ledgers, 2)
	restoration, err := audit.RestoreMirror(t.Context(), dir, nats, second.Ledger.ID(), audit.RestoreOptions{})
	require.NoError(t, err)
	assert.Equal(t, heads[1], restoration.Parent)
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	_, err := audit.Head(t.Context(), newHome(t))
	assert.ErrorIs(t, err, operation.ErrInput, "an empty ledger has no head")

	home := newHome(t, "shop")
	_, err = audit.Backup(t.Context(), home, export(t, newHome(t, "blog"), 1))
	assert.ErrorIs(t, err, operation.ErrInput, "a backup replaces no other file")
	_, err = audit.Verifier{}.Copy(t.Context(), filepath.Join(t.TempDir(), "absent"), false)
	assert.ErrorIs(t, err, operation.ErrInput)
	_, err = audit.RestoreMirror(t.Context(), home.Dir, mirror.Config{}, "", audit.RestoreOptions{})
	assert.ErrorIs(t, err, operation.ErrInput, "the home has no mirror")
}
