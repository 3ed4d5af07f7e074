package wait_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

var errBusy, errFatal = errors.New("busy"), errors.New("fatal")

// failing returns a try that fails with each error in turn, and then with the last for ever.
func failing(errs ...error) func() error {
	tries := 0
	return func() error {
		tries++
		return errs[min(tries, len(errs))-1]
	}
}

func TestRetry(t *testing.T) {
	for name, tc := range map[string]struct {
		errs []error
		want error
		took time.Duration
	}{
		"at once":          {[]error{nil}, nil, 0},
		"in the end":       {[]error{errBusy, errBusy, nil}, nil, 4 * time.Second},
		"a lasting error":  {[]error{errBusy, errFatal}, errFatal, 2 * time.Second},
		"the context ends": {[]error{errBusy}, errBusy, 5 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			start := time.Now()
			err := wait.Retry(ctx, 2*time.Second, func(err error) bool { return errors.Is(err, errBusy) }, failing(tc.errs...))
			assert.Equal(t, tc.want, err, name)
			assert.Equal(t, tc.took, time.Since(start), name)
		})
	}
}

func TestWhileBusyExplainsOnlyASlowWaitAndGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notices := make(chan string, 1)
		ctx := wait.WithNotice(t.Context(), func(text string) { notices <- text })
		assert.NoError(t, wait.WhileBusy(ctx, "room", time.Minute, errBusy, failing(errBusy, errBusy, nil)))
		assert.Empty(t, notices)

		assert.EqualError(t, wait.WhileBusy(ctx, "room", time.Minute, errBusy, failing(errBusy)), "wait for room: gave up after 1m0s")
		assert.Equal(t, "waiting for room", <-notices)
	})
}
