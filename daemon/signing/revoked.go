package signing

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // a revocation list may name a key by this hash
	"crypto/sha256"
	"fmt"
	"slices"

	"golang.org/x/crypto/ssh"
)

// Revoked is what some files revoke, each as ssh-keygen -Y verify -r takes it. A revocation holds for signatures of any time.
type Revoked struct {
	// keys has plain keys in their wire format, and SHA-1 and SHA-256 hashes of that.
	keys map[string]bool
	// certificates has a test for each set of revoked ones.
	certificates []func(*ssh.Certificate) bool
}

// ReadRevoked reads some files, each a key revocation list (KRL) or public keys with one on each
// line. Since what it cannot read might revoke a key, any fault is an error.
func ReadRevoked(paths ...string) (*Revoked, error) {
	r := &Revoked{keys: map[string]bool{}}
	for _, path := range paths {
		if err := r.addFile(path); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Revoked) addFile(path string) error {
	content, err := readText(path)
	if err != nil {
		return err
	}
	if list, isKRL := bytes.CutPrefix(content, []byte(krlMagic)); isKRL {
		if err := r.addKRL(list); err != nil {
			return fmt.Errorf("%s is no valid key revocation list: %w", path, err)
		}
		return nil
	}
	for number, line := range entries(content) {
		key, err := parseKey(line)
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", path, number, err)
		}
		r.keys[string(plainKey(key).Marshal())] = true
	}
	return nil
}

// has reports whether a key is revoked. A certificate also is if its key or its authority is.
func (r *Revoked) has(key ssh.PublicKey) bool {
	if certificate, ok := key.(*ssh.Certificate); ok {
		listed := slices.ContainsFunc(r.certificates, func(revokes func(*ssh.Certificate) bool) bool { return revokes(certificate) })
		return listed || r.has(certificate.Key) || r.has(certificate.SignatureKey)
	}
	blob := key.Marshal()
	short, long := sha1.Sum(blob), sha256.Sum256(blob) //nolint:gosec // see the import
	return r.keys[string(blob)] || r.keys[string(short[:])] || r.keys[string(long[:])]
}
