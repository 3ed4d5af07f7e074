package webhook_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/webhook"
)

const secretPath = "/hooks/very_secret"

func post(t *testing.T, url string, ca []byte) error {
	client, err := webhook.New(url, webhook.Slack, ca)
	require.NoError(t, err)
	return client.Post(t.Context(), webhook.Message{})
}

func TestBadSettingsAreRefusedWithoutBeingRepeated(t *testing.T) {
	for _, url := range []string{"", "hooks.example/secret", "ftp://hooks.example/secret", "https:///secret", "https://h:99999/secret", "https://h/secret%zz", "https://h/a secret", "https://h/a\nsecret"} {
		_, err := webhook.New(url, webhook.Slack, nil)
		require.ErrorContains(t, err, "not valid", url)
		assert.NotContains(t, err.Error(), "secret")
	}
	_, err := webhook.New("https://h/x", "https://h/secret", nil)
	require.EqualError(t, err, "the webhook's format is slack or cloudevents")
	_, err = webhook.New("https://h/x", webhook.Slack, []byte{})
	require.ErrorContains(t, err, "holds no certificate")
}

func TestErrorsSayWhyAndHaveNoPartOfTheURL(t *testing.T) {
	status := func(code int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, code) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"404 Not Found; check the webhook's URL": status(404, "Cannot POST "+secretPath),
		"403 Forbidden; check":                   status(403, "very_secret"),
		"410 Gone: channel_is_archived":          status(410, "channel_is_archived"),
		"rejected: the server answered 400":      status(400, ""),
		"redirects are not followed": func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, secretPath, r.URL.Path, "the redirect was followed")
			http.Redirect(w, r, secretPath+"/login", http.StatusFound)
		},
		"no valid answer": func(w http.ResponseWriter, r *http.Request) {
			_, err := io.Copy(io.Discard, r.Body)
			assert.NoError(t, err)
			conn, _, err := http.NewResponseController(w).Hijack()
			if assert.NoError(t, err) {
				defer conn.Close()
				fmt.Fprintf(conn, "POST %s HTTP/1.1\r\n\r\n", secretPath)
			}
		},
	} {
		receiver := httptest.NewServer(handler)
		err := post(t, receiver.URL+secretPath, nil)
		receiver.Close()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
		assert.NotContains(t, err.Error(), "127.0.0.1")
	}
}

func TestRetryAfterAndTheURLsLogin(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		assert.Equal(t, "bot:pw", user+":"+password)
		w.Header().Set("Retry-After", "90")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer receiver.Close()
	err := post(t, strings.Replace(receiver.URL, "://", "://bot:pw@", 1)+"\n", nil)
	assert.Equal(t, 90*time.Second, webhook.RetryAfter(err))
	assert.NotErrorIs(t, err, webhook.ErrRejected)
}

func TestPrivateAuthority(t *testing.T) {
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	receiver.Config.ErrorLog = log.New(io.Discard, "", 0)
	receiver.StartTLS()
	defer receiver.Close()
	require.ErrorContains(t, post(t, receiver.URL, nil), "--notify-ca")
	require.NoError(t, post(t, receiver.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: receiver.Certificate().Raw})))
}
