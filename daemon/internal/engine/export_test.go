package engine

import (
	"testing"
	"time"
)

// SetMaxLag changes how long an outlook counts, for a test that runs beside no other.
func SetMaxLag(t *testing.T, lag time.Duration) {
	usual := maxLag
	maxLag = lag
	t.Cleanup(func() { maxLag = usual })
}
