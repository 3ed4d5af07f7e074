package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/ledger"
)

func TestExitCode(t *testing.T) {
	closed := &fs.PathError{Op: "write", Path: os.Stdout.Name(), Err: syscall.EPIPE}
	for name, tt := range map[string]struct {
		err    error
		signal syscall.Signal
		want   int
	}{
		"done":                          {nil, 0, 0},
		"done in spite of a signal":     {nil, syscall.SIGINT, 0},
		"failed":                        {assert.AnError, 0, 1},
		"cancelled":                     {ErrReported, syscall.SIGTERM, 143},
		"bad usage":                     {Usagef("no"), 0, 2},
		"locked":                        {fmt.Errorf("shop: %w", operation.ErrLocked), 0, 3},
		"damaged":                       {ledger.ErrDamaged, 0, 4},
		"a closed output":               {closed, 0, 141},
		"a failure and a closed output": {errors.Join(assert.AnError, closed), 0, 1},
		"a comparison that differs":     {AsUsageError(ErrReported), 0, 1},
		"a comparison that fails":       {AsUsageError(assert.AnError), 0, 2},
		"a comparison of a bad ledger":  {AsUsageError(ledger.ErrDamaged), 0, 4},
	} {
		assert.Equal(t, tt.want, ExitCode(tt.err, tt.signal), name)
	}
}
