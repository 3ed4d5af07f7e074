package home_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/home"
)

func takeTurn(t *testing.T, h *home.Home) *home.Turn {
	turn, err := h.TakeTurn(shop)
	require.NoError(t, err)
	t.Cleanup(turn.Close)
	return turn
}

func TestATurnEndsThoseBeforeIt(t *testing.T) {
	h := newWriter(t).Home
	last := takeTurn(t, h)
	for range 40 {
		require.False(t, last.Over())
		next := takeTurn(t, h)
		assert.True(t, last.Over())
		assert.Equal(t, last.Place, next.Place)
		assert.Equal(t, last.ID, next.Earlier[0])
		last = next
	}
	assert.Len(t, last.Earlier, 16)
}

func TestACopyOfAHomeAtTheSamePathIsAnotherPlace(t *testing.T) {
	h := newWriter(t).Home
	original, moved := takeTurn(t, h), t.TempDir()+"/moved"
	require.NoError(t, os.Rename(h.Dir, moved))
	require.NoError(t, os.CopyFS(h.Dir, os.DirFS(moved)))

	assert.NotEqual(t, original.Place, takeTurn(t, h).Place)
	assert.False(t, original.Over())
}
