package yamldoc

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestDecodeAgreesWithTheLibrary(t *testing.T) {
	for _, text := range []string{
		"", "text", "~", "[]", "{}", "'<<': <<",
		"a: [1, 1.5, '1', !!str 2, !!float 3, !!binary aGk=, !other x, true, yes, ~, [], {}]",
		"a: &a {b: 1, c: [{d: e}]}\nf: {<<: *a, b: 2}\n1: *a",
	} {
		var document yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(text), &document))
		expanded, err := new(Walker).Expand(&document)
		require.NoError(t, err)
		var want any
		require.NoError(t, expanded.Decode(&want))
		got, err := decode(expanded)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
}
