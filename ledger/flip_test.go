// Under the race detector, bbolt's reading of a damaged page ends the process.

//go:build !race

package ledger_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger"
)

// A flip may land where nothing is read. One in the newer of bbolt's two meta
// pages looks like a torn commit and undoes that, which only a witness can tell.
func TestFlippedBitIsNamedOrHarmless(t *testing.T) {
	t.Parallel()
	l := filled(t, 60)
	add(t, l, note("shop", "last"))
	sound, want := contents(t, l), collect(t, l.Events(t.Context(), ledger.Query{}))
	page, random, named := os.Getpagesize(), rand.New(rand.NewPCG(1, 1)), 0
	used := len(bytes.TrimRight(sound, "\x00"))
	for i := range 1500 {
		at, flipped := random.IntN(used), slices.Clone(sound)
		if i%2 == 0 {
			at = at/page*page + random.IntN(64) // where a page has its header and its pointers
		}
		flipped[at] ^= 1 << random.IntN(8)
		require.NoError(t, os.WriteFile(l.Path(), flipped, 0o600))

		chain, err := l.Verify(t.Context())
		if errors.Is(err, ledger.ErrDamaged) || errors.Is(err, ledger.ErrReplaced) || errors.Is(err, ledger.ErrNewerFormat) {
			named++
			continue
		}
		require.NoError(t, err, "byte %d", at)
		if last := chain.Last().Head; at >= 2*page || last != want[len(want)-2].Head() {
			require.Equal(t, want[len(want)-1].Head(), last, "byte %d", at)
		}
	}
	assert.Greater(t, named, 100)
}
