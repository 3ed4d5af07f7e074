// Package timescale lets decklog's own tests shorten the Lease, the graces and the limits on retrying, so that
// they need not wait those out. It is of no use to other programs.
//
// A test binary is linked with the name of an environment variable:
//
//	go build -ldflags=-X=github.com/decklog/decklog/daemon/timescale.variable=DECKLOG_TEST_TIMESCALE
//
// Each test then sets that variable to a whole number, the same for all processes that share a Lease.
// A binary that was linked without the flag reads no variable, and nothing can shorten its times.
package timescale

import (
	"os"
	"strconv"
	"time"
)

// variable names the environment variable that holds the divisor. Only the linker sets it.
var variable string

var divisor = divisorIn(variable)

// Of returns d, divided by the divisor that a test has chosen.
func Of(d time.Duration) time.Duration { return d / divisor }

func divisorIn(variable string) time.Duration {
	n, _ := strconv.Atoi(os.Getenv(variable)) // unset or malformed is 0
	return time.Duration(max(n, 1))
}
