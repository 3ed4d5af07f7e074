package ledger_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// sized is a fold that keeps, under each package's name, as many bytes as its last event says.
type sized map[string][]byte

func (f sized) Apply(e events.Event) error {
	f[e.Package] = nil
	if size := number(e.Data); size > 0 {
		f[e.Package] = bytes.Repeat([]byte("x"), size)
	}
	return nil
}

func (f sized) Changes() (map[string][]byte, error) { return f, nil }

func TestDocumentsOfAnySizeReplaceEachOther(t *testing.T) {
	l, err := ledger.Open(t.Context(), t.TempDir(), ledger.Projection{Version: "1", New: func(func(string) []byte) ledger.Fold { return sized{} }})
	require.NoError(t, err)
	for _, size := range []int{10, 100_000, 200_000, 10, 100_000, 0, 100_000} {
		e := draft("shop", "op", "Note")
		e.Data = json.RawMessage(strconv.Itoa(size))
		add(t, l, e)
		require.NoError(t, l.View(t.Context(), func(v *ledger.View) error {
			assert.Len(t, v.Get("shop"), size)
			assert.Len(t, slices.Concat(slices.Collect(v.Scan(""))...), size)
			return nil
		}))
		_, err := l.Verify(t.Context())
		require.NoError(t, err)
	}
}
