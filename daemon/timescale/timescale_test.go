package timescale

import (
	"testing"
	"time"
)

func TestDivisor(t *testing.T) {
	const name = "DECKLOG_TEST_TIMESCALE"
	for _, c := range []struct {
		linked, value string
		want          time.Duration
	}{
		{name, "5", 5},
		{name, "", 1},
		{name, "0", 1},
		{name, "-3", 1},
		{name, "fast", 1},
		{"", "5", 1},
	} {
		t.Setenv(name, c.value)
		if got := divisorIn(c.linked); got != c.want {
			t.Errorf("linked with %q and set to %q: the divisor is %d, want %d", c.linked, c.value, got, c.want)
		}
	}
}
