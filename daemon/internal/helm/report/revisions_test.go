package report

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/kube/object"
)

func TestValuesAreComparedAsTheyComeBackFromARecord(t *testing.T) {
	leaves := []any{nil, true, 1.5, int64(2), "text", "\xff", []string{"a"}, []any{}, []any(nil), object.Fields{}, object.Fields(nil), object.Fields{"\xff": 1.0}}
	for _, leaf := range leaves {
		values := object.Fields{"top": leaf, "\xff": leaf, "list": []any{leaf}, "map": object.Fields{"inner": leaf}, "plain": "text"}
		text, err := json.Marshal(values)
		require.NoError(t, err)
		var want object.Fields
		require.NoError(t, json.Unmarshal(text, &want))
		assert.Equal(t, want, asStored(values), "%#v", leaf)
	}
}
