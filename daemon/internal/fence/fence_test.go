package fence_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/fence"
)

var errLost = errors.New("lost the Lease")

// closingAfter returns a fence that can be passed some number of times.
func closingAfter(passes int32) fence.Fence {
	var asked atomic.Int32
	return func(context.Context) error {
		if asked.Add(1) > passes {
			return errLost
		}
		return nil
	}
}

func TestTransportCompletesNoWriteOnceTheFenceHasClosed(t *testing.T) {
	for name, c := range map[string]struct {
		method, body string
		passes       int32
		arrives      bool
	}{
		"a read":                         {method: http.MethodGet, arrives: true},
		"a look":                         {method: http.MethodHead, arrives: true},
		"a write without a body":         {method: http.MethodPost},
		"a write that has not begun":     {method: http.MethodPut, body: "abc"},
		"a write that lacks a last byte": {method: http.MethodPut, body: "abc", passes: 3},
		"a write in time":                {method: http.MethodPut, body: "abc", passes: 4, arrives: true},
	} {
		t.Run(name, func(t *testing.T) {
			var arrived atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				_, err := io.ReadAll(r.Body)
				arrived.Store(err == nil)
			}))
			req, err := http.NewRequestWithContext(t.Context(), c.method, server.URL, nil)
			require.NoError(t, err)
			if c.body != "" {
				req.Body, req.ContentLength = io.NopCloser(iotest.OneByteReader(strings.NewReader(c.body))), int64(len(c.body))
			}
			resp, err := closingAfter(c.passes).Transport(server.Client().Transport).RoundTrip(req)
			if c.arrives {
				require.NoError(t, err)
				require.NoError(t, resp.Body.Close())
			} else {
				assert.ErrorIs(t, err, errLost)
			}
			server.Close()
			assert.Equal(t, c.arrives, arrived.Load())
		})
	}
}
