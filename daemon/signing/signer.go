// Package signing makes and checks OpenSSH signatures in the namespace "decklog",
// with the keys and the file of allowed signers that ssh-keygen -Y uses.
package signing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// Namespace keeps decklog's signatures apart from those that the same key makes for other uses.
const Namespace = "decklog"

// Signer signs with one key. It is safe for concurrent use.
type Signer struct {
	public ssh.PublicKey
	// private is nil if the agent has it.
	private     ssh.Signer
	lastSilence atomic.Pointer[silence]
}

// LoadSignerContext reads a private key, or a public key or certificate whose private half is in the agent at
// $SSH_AUTH_SOCK. A private key with a passphrase has to be in the agent too. It makes one signature, to be sure that it can.
func LoadSignerContext(ctx context.Context, path string) (*Signer, error) {
	text, err := readText(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		// The path is left out, since it may be the key itself, given in the place of its file.
		return nil, fmt.Errorf("cannot read the key's file: %w; give the path of an SSH key", pathErr.Err)
	} else if err != nil {
		return nil, err
	}
	s := &Signer{}
	s.private, err = ssh.ParsePrivateKey(text)
	locked, _ := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case err == nil:
		s.public = s.private.PublicKey()
	case locked != nil && locked.PublicKey != nil:
		s.public = locked.PublicKey
	case bytes.Contains(text, []byte("PRIVATE KEY")):
		return nil, fmt.Errorf("%s: %w; if ssh-add takes it, give the path of its public key", path, err)
	default:
		if s.public, _, _, _, err = ssh.ParseAuthorizedKey(text); err != nil {
			return nil, fmt.Errorf("%s holds neither a private nor a public SSH key", path)
		}
	}
	if _, err := s.Sign(ctx, []byte("a trial\n")); err != nil && locked != nil {
		return nil, fmt.Errorf("%s has a passphrase, and %w", path, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Fingerprint identifies the key, as ssh-keygen -l does.
func (s *Signer) Fingerprint() string { return fingerprint(s.public) }

// Sign returns a detached signature, as ssh-keygen -Y sign writes it. It waits for an agent until ctx ends, or for a minute.
func (s *Signer) Sign(ctx context.Context, message []byte) ([]byte, error) {
	if s.private != nil {
		return sign(message, s.private)
	}
	return s.signByAgent(ctx, message)
}

func sign(message []byte, signer ssh.Signer) ([]byte, error) {
	signature, err := sshsig.Sign(bytes.NewReader(message), signer, sshsig.HashSHA512, Namespace)
	if err != nil {
		return nil, fmt.Errorf("the key does not sign: %w", err)
	}
	return sshsig.Armor(signature), nil
}
