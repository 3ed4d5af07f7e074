package stall

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// slowServer takes a request's body a byte each minute, and never answers.
type slowServer struct{}

func (slowServer) RoundTrip(req *http.Request) (*http.Response, error) {
	for {
		select {
		case <-time.After(time.Minute):
			if _, err := req.Body.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
				<-req.Context().Done()
			}
		case <-req.Context().Done():
			return nil, context.Canceled
		}
	}
}

func TestARequestEndsOnlyOnceItHasStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		req, err := http.NewRequest(http.MethodPut, "http://registry.example", strings.NewReader("123456789"))
		require.NoError(t, err)
		began := time.Now()
		_, err = Guard(slowServer{}).RoundTrip(req) //nolint:bodyclose // there is no response
		require.ErrorIs(t, err, ErrStalled)
		assert.Equal(t, 10*time.Minute+Limit, time.Since(began))
	})
}

func TestASlowWaitIsNamedAndThenEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		said := make(chan string, 2)
		began := time.Now()
		ctx, watch := Start(OnSlow(t.Context(), func(text string) { said <- text }), "the agent", time.Minute)
		defer watch.Stop()
		assert.Equal(t, "waiting for the agent", <-said)
		watch.Moved()
		<-ctx.Done()
		assert.Equal(t, slowAfter+time.Minute, time.Since(began))
		assert.EqualError(t, watch.Explain(ctx.Err()), "nothing has moved for 1m0s while waiting for the agent")
		assert.NoError(t, watch.Explain(nil))
	})
}
