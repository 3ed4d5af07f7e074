package outline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/outline"
)

type stateless struct{}

func (stateless) Apply(events.Event) error            { return nil }
func (stateless) Changes() (map[string][]byte, error) { return nil, nil }

// fill starts a ledger with twelve operations, of which eleven fill a page.
func fill(t *testing.T, dir, prefix string) (l *ledger.Ledger, want []string) {
	l, err := ledger.Open(t.Context(), dir, ledger.Projection{Version: "1", New: func(func(string) []byte) ledger.Fold { return stateless{} }})
	require.NoError(t, err)
	var drafts []events.Event
	for i := range 12 {
		e, err := events.New(events.Key{Package: fmt.Sprint(i)}, fmt.Sprint(prefix, i), events.Actor{}, events.OperationStarted{Message: strings.Repeat("x", 400<<10)})
		require.NoError(t, err)
		drafts, want = append(drafts, e), append(want, e.Operation+" Open 0s")
	}
	_, err = l.Append(t.Context(), func(*ledger.View) ([]events.Event, error) { return drafts, nil })
	require.NoError(t, err)
	return l, want
}

func TestALedgersPagesAreKeptForThatLedgerAlone(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "outlines", "0")
	check := func(l *ledger.Ledger, want []string) os.FileInfo {
		var set outline.Set
		last, err := set.AddLedger(t.Context(), l, 0)
		require.NoError(t, err)
		assert.EqualValues(t, 12, last)
		assert.Equal(t, want, describe(set.Outlines()))
		info, err := os.Stat(file)
		require.NoError(t, err)
		return info
	}
	l, want := fill(t, dir, "old")
	assert.True(t, os.SameFile(check(l, want), check(l, want)), "the page is read, and not made again")
	require.NoError(t, os.WriteFile(file, []byte("junk"), 0o600))
	check(l, want)
	require.NoError(t, os.Remove(l.Path()))
	check(fill(t, dir, "new"))
}
