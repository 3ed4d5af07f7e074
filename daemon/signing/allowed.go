package signing

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// ErrNotAllowed is wrapped for a sound signature that does not count, such as one whose signer is not among the allowed ones.
var ErrNotAllowed = errors.New("not allowed")

// Allowed is a file of allowed signers, as ssh-keygen(1) describes it.
type Allowed struct {
	// Revoked, if set, lists keys that are not allowed whatever the file says.
	Revoked *Revoked
	// Skipped says what is wrong with each line that is not valid. As to ssh-keygen, such a line allows nobody.
	Skipped []error

	signers []allowedSigner
}

// ReadAllowed reads a file of allowed signers, which must have at least one valid line.
func ReadAllowed(path string) (*Allowed, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	allowed := &Allowed{}
	for number, line := range entries(text) {
		if signer, err := parseSigner(line); err != nil {
			allowed.Skipped = append(allowed.Skipped, fmt.Errorf("%s, line %d: %w", path, number, err))
		} else {
			allowed.signers = append(allowed.signers, signer)
		}
	}
	switch {
	case len(allowed.signers) > 0:
		return allowed, nil
	case len(allowed.Skipped) > 0:
		return nil, allowed.Skipped[0]
	}
	return nil, fmt.Errorf("%s lists no signer", path)
}

// Identity is who has made a signature.
type Identity struct {
	// Principals are the names that the file, or else a certificate, gives the key.
	Principals  string `json:"principals"`
	Fingerprint string `json:"key"`
}

// Verify checks a signature of a message, and whether its signer was allowed at a time.
// It accepts what ssh-keygen -Y verify would accept for some principal.
func (a *Allowed) Verify(message, armored []byte, at time.Time) (Identity, error) {
	signature, err := sshsig.Unarmor(armored)
	if err == nil {
		err = sshsig.Verify(bytes.NewReader(message), signature, signature.PublicKey, signature.HashAlgorithm, Namespace)
	}
	if err != nil {
		return Identity{}, err
	}
	who := Identity{Fingerprint: fingerprint(signature.PublicKey)}
	if who.Principals, err = a.judge(signature, at.Truncate(time.Second)); err != nil {
		return who, fmt.Errorf("the key %s is %w: %w", who.Fingerprint, ErrNotAllowed, err)
	}
	return who, nil
}

// judge returns the names under which a sound signature counts, or why it does not.
func (a *Allowed) judge(signature *sshsig.Signature, at time.Time) (principals string, refusal error) {
	if signature.Signature.Format == ssh.KeyAlgoRSA {
		return "", errors.New("it has signed with SHA-1, which OpenSSH refuses")
	}
	if a.Revoked != nil && a.Revoked.has(signature.PublicKey) {
		return "", errors.New("it is revoked")
	}
	refusal = errors.New("the file does not list it")
	for _, s := range a.signers {
		switch principals := s.principalsOf(signature.PublicKey, at); {
		case principals == "":
		case !s.namespaces.matches(Namespace):
			refusal = errors.New("its namespaces leave out " + Namespace)
		case at.Before(s.after), !s.before.IsZero() && at.After(s.before):
			refusal = errors.New("it is not valid at the time of the events")
		default:
			return principals, nil
		}
	}
	return "", refusal
}

// principalsOf returns the names under which the line has a key, or "" if there is none.
func (s allowedSigner) principalsOf(key ssh.PublicKey, at time.Time) string {
	if !s.authority {
		if sameKey(s.key, key) && s.principals.matchesAny() {
			return string(s.principals)
		}
		return ""
	}
	certificate, ok := key.(*ssh.Certificate)
	if !ok || certificate.CertType != ssh.UserCert || !sameKey(plainKey(s.key), certificate.SignatureKey) {
		return ""
	}
	checker := ssh.CertChecker{Clock: func() time.Time { return at }, SupportedCriticalOptions: slices.Collect(maps.Keys(certificate.CriticalOptions))}
	return strings.Join(slices.DeleteFunc(slices.Clone(certificate.ValidPrincipals), func(name string) bool {
		return !s.principals.matches(name) || checker.CheckCert(name, certificate) != nil
	}), ",")
}
