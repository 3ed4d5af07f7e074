package engine

import (
	"testing"
	"time"
)

// SetMaxHold changes how long the end of a try waits for the next start, for a test that runs beside no other.
func SetMaxHold(t *testing.T, hold time.Duration) { set(t, &maxHold, hold) }

// SetMaxLag changes how long an outlook counts, for a test that runs beside no other.
func SetMaxLag(t *testing.T, lag time.Duration) { set(t, &maxLag, lag) }

func set(t *testing.T, setting *time.Duration, value time.Duration) {
	usual := *setting
	*setting = value
	t.Cleanup(func() { *setting = usual })
}
