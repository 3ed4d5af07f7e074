package oci

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"oras.land/oras-go/v2/content"

	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/events/urlcred"
)

// Explain says why a pull has failed and what to try, given the advice for a missing architecture.
func Explain(err error, noArchitecture string) string {
	var advice string
	switch {
	case errors.Is(err, ErrNoArchitecture):
		advice = "; " + noArchitecture
	case errors.Is(err, http.ErrSchemeMismatch):
		advice = "; give --plain-http"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		advice = "; trust its certificate with SSL_CERT_FILE, or give --insecure-skip-tls-verify"
	case refusal.HasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound):
		advice = "; check the url, and log in with docker login or zarf tools registry login if the registry needs it"
	case errors.As(err, new(*net.OpError)):
		advice = "; check the url"
	case errors.As(err, new(distribution.ProtocolError)), errors.Is(err, content.ErrMismatchedDigest):
		advice = "; publish the package again, or look for a proxy that changes the registry's answers"
	}
	// A registry may redirect to a URL that is signed in its query.
	return urlcred.RedactAll(err.Error()) + advice
}
