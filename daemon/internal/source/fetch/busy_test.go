package fetch

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABusyServerIsAskedAgain(t *testing.T) {
	newHome(t)
	busyOnce := func(next http.Handler) string {
		var asked atomic.Bool
		return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if asked.Swap(true) {
				next.ServeHTTP(w, r)
			} else {
				w.WriteHeader(http.StatusTooManyRequests)
			}
		}))
	}
	_, err := Client{}.File(t.Context(), busyOnce(tree{"/a": "text"})+"/a", 10)
	require.NoError(t, err)
	_, err = Client{PlainHTTP: true}.fromRegistry(t.Context(), strings.Replace(busyOnce(chartRegistry(t)), "http", "oci", 1)+"/charts/db", "1.2.0")
	require.NoError(t, err)
}
