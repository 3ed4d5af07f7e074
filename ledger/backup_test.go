package ledger_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func all(t *testing.T, l *ledger.Ledger) []events.Event {
	return collect(t, l.Events(t.Context(), ledger.Query{}))
}

func each[T any](list []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range list {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func restore(t *testing.T, dir string, log iter.Seq2[events.Event, error]) (ledger.Restoration, error) {
	return ledger.Restore(t.Context(), dir, tallyBy(1), log, events.Actor{}, "a test")
}

func saved(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func linesOf(list []events.Event) (lines [][]byte) {
	for _, e := range list {
		lines = append(lines, e.Bytes())
	}
	return lines
}

func TestBackupIsAPrefixWhileWritersGoOn(t *testing.T) {
	t.Parallel()
	l, path := filled(t, 2*ledger.PageEvents), filepath.Join(t.TempDir(), "backup")
	writing, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for writing.Err() == nil {
			_, err := l.Append(writing, just(note("shop", "more"), note("shop", "in one commit")))
			assert.NoError(t, err)
		}
	})
	for range 3 {
		last, err := l.Backup(t.Context(), path)
		require.NoError(t, err)
		copied := collect(t, ledger.ReadCopy(t.Context(), path))
		assert.Equal(t, last, copied[len(copied)-1].Mark())
		assert.Zero(t, len(copied)%2, "it ends between commits")
		assert.Equal(t, linesOf(all(t, l)[:len(copied)]), linesOf(copied))
	}
	stop()
	writer.Wait()
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, left, 1, "neither a draft nor a lock stays beside it")
}

func TestBackupReplacesOnlyWhatItContains(t *testing.T) {
	t.Parallel()
	l, theirs := filled(t, 2), filepath.Join(t.TempDir(), "theirs")
	_, err := filled(t, 1).Backup(t.Context(), theirs)
	require.NoError(t, err)
	for _, path := range []string{l.Path(), theirs, saved(t, []byte("a letter"))} {
		before, err := os.ReadFile(path)
		require.NoError(t, err)
		_, err = l.Backup(t.Context(), path)
		require.ErrorIs(t, err, ledger.ErrOccupied)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, before, after)
	}
}

func TestDamageIsNotBackedUp(t *testing.T) {
	t.Parallel()
	for seq := uint64(1); seq <= 3; seq++ {
		l, path := filled(t, 3), filepath.Join(t.TempDir(), "backup")
		tamper(t, l, "events", replace(seq, "sound", "forged"))
		_, err := l.Backup(t.Context(), path)
		assert.ErrorContains(t, err, fmt.Sprintf("event %d was changed", seq))
		assert.NoFileExists(t, path)
	}
}

func TestLedgerThatHasLostItsHeadDoesNotPassForEmpty(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	tamper(t, l, "meta", drop("head"))
	_, err := l.Backup(t.Context(), filepath.Join(t.TempDir(), "backup"))
	assert.ErrorIs(t, err, ledger.ErrDamaged)
}

func TestRestoreContinuesUnderANewIDAndKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	parent, old := filled(t, ledger.PageEvents+1), filled(t, 2)
	dir, history := filepath.Dir(old.Path()), all(t, parent)
	replaced := all(t, old)
	r, err := restore(t, dir, ledger.ReadCopy(t.Context(), parent.Path()))
	require.NoError(t, err)

	l := open(t, dir)
	assert.Equal(t, r.Ledger, l.ID())
	assert.Equal(t, len(history), shopTally(t, l))
	add(t, l, note("shop", "new"))
	restored := all(t, l)
	assert.Equal(t, history, restored[:len(history)])
	named, _ := restored[len(history)].Parent()
	assert.Equal(t, history[len(history)-1].Mark(), named)
	chain, err := l.Verify(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{parent.ID(), l.ID()}, chain.Ledgers())

	assert.Equal(t, replaced, collect(t, ledger.ReadCopy(t.Context(), r.Replaced)))
	_, err = old.Append(t.Context(), just(note("shop", "stale")))
	assert.ErrorContains(t, err, "was replaced by another ledger")
}

func TestRestoreOfBadEventsChangesNothing(t *testing.T) {
	t.Parallel()
	l, history := filled(t, 2), all(t, filled(t, 3))
	dir := filepath.Dir(l.Path())
	_, err := restore(t, dir, each(slices.Delete(history, 1, 2)))
	require.ErrorContains(t, err, "event 2 is missing")
	_, err = restore(t, dir, each[events.Event](nil))
	require.ErrorIs(t, err, ledger.ErrEmpty)

	assert.Equal(t, 2, verified(t, l))
	left, err := filepath.Glob(l.Path() + ".*-*")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestExportVerifiesAsShellsSaveIt(t *testing.T) {
	t.Parallel()
	history := all(t, filled(t, 3))
	text := bytes.Join(linesOf(history), []byte("\r\n"))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	require.NoError(t, err)
	for _, content := range [][]byte{text, wide, slices.Concat([]byte("\ufeff"), text, []byte("\n\n"))} {
		chain, err := ledger.Check(ledger.ReadCopy(t.Context(), saved(t, content)))
		require.NoError(t, err)
		assert.Equal(t, history[2].Mark(), chain.Last())
	}
	for _, content := range []string{"seq,time\n", "[\n" + string(text) + "]", `{"kind": "Pod"}`} {
		_, err := ledger.Check(ledger.ReadCopy(t.Context(), saved(t, []byte(content))))
		assert.ErrorIs(t, err, ledger.ErrNoCopy)
	}
}

func TestTamperingWithAnExportIsNamed(t *testing.T) {
	t.Parallel()
	l := linesOf(all(t, filled(t, 4)))
	changed := func(line []byte, old string) []byte { return bytes.Replace(line, []byte(old), []byte(old+"0"), 1) }
	for want, lines := range map[string][][]byte{
		"event 2 was changed":                       {l[0], changed(l[1], "sound"), l[2], l[3]},
		"event 3 was changed":                       {l[0], l[1], changed(l[2], `"prev":"`), l[3]},
		"event 3 was changed, or else event 4":      {l[0], l[1], changed(l[2], "sound"), l[3]},
		"event 4 was changed: it does not continue": {l[0], l[1], l[2], changed(l[3], `"ledger":"`)},
		"event 4 was changed: line 4":               {l[0], l[1], l[2], l[3][:40]},
		"event 1 is missing":                        {l[1], l[2], l[3]},
		"event 3 is missing":                        {l[0], l[1], l[3]},
		"events 2 and 3 were reordered":             {l[0], l[2], l[1], l[3]},
		"event 2 is out of place":                   {l[0], l[1], l[1], l[2]},
	} {
		_, err := ledger.Check(ledger.ReadCopy(t.Context(), saved(t, bytes.Join(lines, []byte("\n")))))
		require.ErrorIs(t, err, ledger.ErrDamaged, want)
		assert.ErrorContains(t, err, want)
	}
}
