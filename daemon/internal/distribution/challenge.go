package distribution

import (
	"net/http"
	"strings"
	"sync/atomic"
)

const challengeHeader = "WWW-Authenticate"

// challengeKeeper repeats a registry's last challenge in a 401 that lacks one, as some answer a token that has expired.
// A new token is fetched only for a challenge.
type challengeKeeper struct {
	next http.RoundTripper
	host string
	last atomic.Pointer[string]
}

func (k *challengeKeeper) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := k.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusUnauthorized || req.URL.Host != k.host {
		return resp, err
	}
	challenge, last := resp.Header.Get(challengeHeader), k.last.Load()
	switch {
	case challenge != "" && !strings.Contains(challenge, "error="):
		k.last.Store(&challenge)
	case challenge == "" && last != nil && strings.HasPrefix(req.Header.Get("Authorization"), "Bearer "):
		resp.Header.Set(challengeHeader, *last)
	}
	return resp, nil
}
