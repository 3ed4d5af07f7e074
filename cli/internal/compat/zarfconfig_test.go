package compat

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/load"
)

func TestEachKeyThatStandsForAFlagIsRead(t *testing.T) {
	for _, keys := range []map[string]string{generalKeys, byNameKeys, deployKeys, builtKeys, sourceKeys} {
		for key := range keys {
			t.Chdir(t.TempDir())
			require.NoError(t, os.WriteFile("zarf-config.yaml", []byte(key+": text"), 0o600))
			file, err := load.FindZarfConfig()
			require.NoError(t, err)
			assert.Equal(t, []string{"text"}, file.Texts[key], key)
		}
	}
}
