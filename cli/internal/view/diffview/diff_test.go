package diffview

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestImagesThatAreNotKnownAreNotShownAsRemoved(t *testing.T) {
	for unknown, shown := range map[string]bool{"": true, "another home deployed it": false} {
		d := diffOf(1, "shop")
		d.Releases[0].Before, d.Releases[0].After, d.Releases[0].Unknown = &events.Content{Images: []string{"web:1"}}, &events.Content{}, unknown
		var screen strings.Builder
		require.NoError(t, Print(&screen, d, false))
		assert.Equal(t, shown, strings.Contains(screen.String(), "- image web:1"), screen.String())
	}
}
