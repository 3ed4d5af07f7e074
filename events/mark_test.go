package events_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestParseMark(t *testing.T) {
	hash := events.Hash(nil)
	full := events.Mark{Ledger: "abc2", Head: events.Head{Seq: 7, Hash: hash}}
	for text, want := range map[string]events.Mark{
		full.String() + "\n":  full,
		"7:" + hash:           {Head: full.Head},
		strings.ToUpper(hash): {Head: events.Head{Hash: hash}},
	} {
		got, err := events.ParseMark(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "7", hash[1:], "abc2:" + hash, "abc2:-1:" + hash, strings.Repeat("9", 30) + ":" + hash} {
		_, err := events.ParseMark(text)
		assert.Error(t, err, text)
	}
}
