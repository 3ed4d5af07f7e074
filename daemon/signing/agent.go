package signing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/decklog/decklog/daemon/internal/stall"
)

const (
	// agentTimeout leaves time to confirm a signature, or to touch a token.
	agentTimeout = time.Minute
	// agentRest is how long an agent that gave no answer is not asked again, so that a command waits for it only once.
	agentRest = 10 * time.Second
)

// silence is a request that the agent did not answer.
type silence struct {
	err   error
	ended time.Time
}

// signByAgent waits for the agent until ctx ends, or for [agentTimeout].
func (s *Signer) signByAgent(ctx context.Context, message []byte) ([]byte, error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil, errors.New("the SSH agent is needed, but SSH_AUTH_SOCK is not set")
	}
	if last := s.lastSilence.Load(); last != nil && time.Since(last.ended) < agentRest {
		return nil, last.err
	}
	ctx, watch := stall.Start(ctx, "the SSH agent to sign with the key "+s.Fingerprint(), agentTimeout)
	defer watch.Stop()
	signature, err := s.askAgent(ctx, socket, message)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the SSH agent has not answered: %w", context.Cause(ctx))
		s.lastSilence.Store(&silence{err, time.Now()})
	}
	return signature, err
}

func (s *Signer) askAgent(ctx context.Context, socket string, message []byte) ([]byte, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, fmt.Errorf("the SSH agent cannot be reached: %w", err)
	}
	defer conn.Close()
	// The agent's client takes no context.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	client := agent.NewClient(conn)
	held, err := client.List()
	if err != nil {
		return nil, fmt.Errorf("the SSH agent does not list its keys: %w", err)
	}
	for _, entry := range held {
		if key, err := ssh.ParsePublicKey(entry.Blob); err == nil && sameKey(plainKey(key), plainKey(s.public)) {
			return sign(message, agentSigner{agent: client, held: key, public: s.public})
		}
	}
	return nil, fmt.Errorf("the SSH agent lacks the key %s; add it with ssh-add", s.Fingerprint())
}

// agentSigner signs as a key or a certificate, with an entry of the agent's that has the same private half.
type agentSigner struct {
	agent        agent.ExtendedAgent
	held, public ssh.PublicKey
}

func (s agentSigner) PublicKey() ssh.PublicKey { return s.public }

// Sign has an RSA key use SHA-512. By default it would use SHA-1, which OpenSSH refuses.
func (s agentSigner) Sign(_ io.Reader, data []byte) (*ssh.Signature, error) {
	if plainKey(s.held).Type() != ssh.KeyAlgoRSA {
		return s.agent.Sign(s.held, data)
	}
	signature, err := s.agent.SignWithFlags(s.held, data, agent.SignatureFlagRsaSha512)
	if err == nil && signature.Format == ssh.KeyAlgoRSA {
		return nil, errors.New("the SSH agent signs only with SHA-1, which OpenSSH refuses")
	}
	return signature, err
}

// SignWithAlgorithm is called for a plain RSA key alone, and asks for what Sign does.
func (s agentSigner) SignWithAlgorithm(random io.Reader, data []byte, _ string) (*ssh.Signature, error) {
	return s.Sign(random, data)
}
