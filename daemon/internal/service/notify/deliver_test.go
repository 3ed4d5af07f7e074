package notify

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/webhook"
)

// serviceFor returns a service with two messages in its outbox, whose receiver answers each by its id.
func serviceFor(t *testing.T, answer func(id string) int) (*Service, *store) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event struct{ ID string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&event))
		w.WriteHeader(answer(event.ID))
	}))
	t.Cleanup(receiver.Close)
	client, err := webhook.New(receiver.URL, webhook.CloudEvents, nil)
	require.NoError(t, err)
	s := New(Config{Webhook: client}, Sources{}, slog.New(slog.DiscardHandler))
	s.backOff = retry.Policy{First: time.Millisecond, Longest: time.Millisecond}
	st := newStore(t)
	require.NoError(t, st.update(func(t *txn) {
		outbox.add(t, webhook.Message{Ledger: "a", Seq: 1})
		outbox.add(t, webhook.Message{Ledger: "a", Seq: 2})
	}))
	s.store.Store(st)
	return s, st
}

func TestOnlyAMessageThatIsRejectedForGoodIsDropped(t *testing.T) {
	const refusals = 5
	for status, wantTries := range map[int]int{400: maxRejections, 413: maxRejections, 302: 6, 401: 6, 403: 6, 404: 6, 410: 6, 429: 6, 503: 6} {
		posted := make(chan string, 10)
		s, st := serviceFor(t, func(id string) int {
			posted <- id
			if id == "a/1" && len(posted) <= refusals {
				return status
			}
			return http.StatusNoContent
		})
		require.NoError(t, s.deliverAll(t.Context(), st))
		require.Len(t, posted, wantTries+1, status)
		for range wantTries {
			assert.Equal(t, "a/1", <-posted, status)
		}
		assert.Equal(t, "a/2", <-posted, status)
		assert.Zero(t, s.waiting())
		assert.Zero(t, s.failing())
	}
}

func TestStopEndsAHangingDeliveryAndKeepsTheMessages(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	s, st := serviceFor(t, func(string) int {
		stop()
		<-t.Context().Done()
		return http.StatusOK
	})
	require.ErrorIs(t, s.deliverAll(ctx, st), context.Canceled)
	assert.InDelta(t, 2, s.waiting(), 0)
}
