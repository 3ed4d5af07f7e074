// Package signature verifies what cosign has signed for Zarf or UDS CLI, by a key or
// by a certificate's identity. It uses no network.
package signature

import (
	"errors"
	"fmt"
)

// The values of [Policy.Verify]. The zero value means IfPossible.
const (
	IfPossible = "if-possible"
	Always     = "always"
	Never      = "never"
)

// Policy says who must have signed. Its fields are Zarf's flags, by which messages name them.
type Policy struct {
	// Verify is "if-possible", which is the default, "always" or "never".
	Verify string
	// Key is a public key in PEM.
	Key []byte

	// These name the certificate of a keyless signature.
	Identity, IdentityRegexp string
	Issuer, IssuerRegexp     string
	// TrustedRoot is Sigstore's JSON of the authorities and logs to trust. None are built in.
	TrustedRoot []byte
	// IgnoreTlog defaults to true for a key, and to false for an identity.
	IgnoreTlog          *bool
	UseSignedTimestamps bool
}

// Signed is some content and its signature, in either form.
type Signed struct {
	Content []byte
	// Claimed is set if it has a signature, or says so.
	Claimed bool
	// Bundle is a Sigstore bundle. Legacy is a bare signature in base64, and counts only without one.
	Bundle, Legacy []byte
}

// ErrUnverified is returned for signed content under a policy that names no signer and allows that.
var ErrUnverified = errors.New("it is signed, and the signature was not verified; " + nameSigner)

const nameSigner = "give --key, or --certificate-identity and --certificate-oidc-issuer"

func (p Policy) keyless() bool { return p.Identity+p.IdentityRegexp+p.Issuer+p.IssuerRegexp != "" }

// Demands reports whether the policy refuses what has no signature.
func (p Policy) Demands() bool {
	return p.Verify == Always || p.Verify != Never && (len(p.Key) > 0 || p.keyless())
}

// Check returns who has signed, or "" if the policy lets the content pass without that.
func (p Policy) Check(s Signed) (signer string, err error) {
	switch {
	case p.Verify == Never, !p.Demands() && !s.Claimed:
		return "", nil
	case !p.Demands():
		return "", ErrUnverified
	case !s.Claimed:
		return "", errors.New("it is not signed; get the signed one, or give --verify=never")
	case len(s.Bundle)+len(s.Legacy) == 0:
		return "", errors.New("it says that it is signed, and its signature is missing; get it again from its publisher")
	case len(p.Key) > 0 && p.keyless():
		return "", errors.New("both a key and a certificate's identity are given; keep the one that it was signed with")
	case len(p.Key) > 0:
		return p.checkKey(s)
	case p.keyless():
		return p.checkIdentity(s)
	}
	return "", fmt.Errorf("--verify needs to know its signer; %s", nameSigner)
}
