package oci

import (
	"crypto/tls"
	"errors"
	"net/http"

	"github.com/decklog/decklog/events/urlcred"
)

// Explain says why a pull has failed and what to try, given the advice for a missing architecture.
func Explain(err error, noArchitecture string) string {
	advice := "check the url, and log in with docker login or zarf tools registry login if the registry needs it"
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, ErrNoArchitecture):
		advice = noArchitecture
	case errors.Is(err, http.ErrSchemeMismatch):
		advice = "give --plain-http"
	case untrusted:
		advice = "trust its certificate with SSL_CERT_FILE, or give --insecure-skip-tls-verify"
	}
	// A registry may redirect to a URL that is signed in its query.
	return urlcred.RedactAll(err.Error()) + "; " + advice
}
