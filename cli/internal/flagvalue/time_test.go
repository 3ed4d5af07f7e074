package flagvalue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("east", 2*60*60))
	for text, want := range map[string]string{
		"90m":                  "2026-03-10T08:30:00Z",
		"7d":                   "2026-03-03T10:00:00Z",
		"2026-03-01":           "2026-02-28T22:00:00Z",
		"2026-03-01 08:15":     "2026-03-01T06:15:00Z",
		"2026-03-01T08:15:00Z": "2026-03-01T08:15:00Z",
	} {
		got, err := parseTime(text, now)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.UTC().Format(time.RFC3339), text)
	}
	for _, text := range []string{"", "-2h", "-1d", "yesterday", "01/02/2026"} {
		_, err := parseTime(text, now)
		assert.ErrorContains(t, err, "a time looks like", text)
	}
}
