package home_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
)

func TestSealedTextOpensOnlyWithItsKey(t *testing.T) {
	whole := events.ComponentDefinition{Name: "web", Spec: []byte(`{"cmd":"hunter2"}`)}
	seal := func(h *home.Home) events.Definition {
		text, err := json.Marshal(whole)
		require.NoError(t, err)
		masked := events.ComponentDefinition{Name: "web", Spec: []byte(`{}`)}
		masked.Sealed, err = h.Seal(t.Context(), text)
		require.NoError(t, err)
		return events.Definition{Components: []events.ComponentDefinition{masked}}
	}
	own, other := newWriter(t).Home, newWriter(t).Home
	t.Setenv(home.DigestKeyVariable, "")
	byFile := seal(own)
	assert.Equal(t, byFile, seal(own))
	assert.Equal(t, whole, own.Unseal(byFile).Components[0])
	assert.Equal(t, byFile, other.Unseal(byFile))
	assert.NoFileExists(t, filepath.Join(other.Dir, "digest.key"), "reading makes no key")

	t.Setenv(home.DigestKeyVariable, "the team's key")
	byVariable := seal(own)
	assert.Equal(t, whole, other.Unseal(byVariable).Components[0])
	assert.Equal(t, whole, own.Unseal(byFile).Components[0])

	t.Setenv(home.DigestKeyVariable, "")
	assert.Equal(t, whole, own.Unseal(byVariable).Components[0], "a daemon of the home need not have the variable")
	assert.True(t, other.Unseal(byVariable).IsSealed())

	byVariable.Components[0].Sealed += "AAAA"
	assert.True(t, own.Unseal(byVariable).IsSealed(), "it has been changed")
	require.NoError(t, os.Remove(filepath.Join(own.Dir, "digest.key")))
	assert.True(t, own.Unseal(byFile).IsSealed())
}
