package metrics

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/ledger/mirror"
)

func TestRoutesOfADaemonInTrouble(t *testing.T) {
	// Without a home, reading the ledger panics.
	handler := routes(New(nil, mirror.Config{}), func(context.Context) error { return errors.New("not serving the home yet") })
	for route, want := range map[string]struct {
		status int
		body   string
	}{
		"/healthz": {http.StatusOK, "ok\n"},
		"/readyz":  {http.StatusServiceUnavailable, "not serving the home yet\n"},
		"/metrics": {http.StatusInternalServerError, "a bug in decklog: panic"},
	} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, route, nil))
		assert.Equal(t, want.status, response.Code, route)
		assert.Contains(t, response.Body.String(), want.body, route)
	}
}
