package home

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/decklog/decklog/ledger/filelock"
)

// Digest returns what an event holds in place of something that depends on values. It is keyed,
// so that the values cannot be found by guessing.
func (h *Home) Digest(ctx context.Context, content []byte) (string, error) {
	key, err := h.DigestKey(ctx)
	if err != nil {
		return "", err
	}
	return "hmac-sha256:" + key.Sum(content), nil
}

// DigestKeyVariable names the variable that gives several homes one key.
const DigestKeyVariable = "DECKLOG_DIGEST_KEY"

const digestKeyFile = "digest.key"

// DigestKey keys digests.
type DigestKey []byte

// Sum returns a digest in hex.
func (k DigestKey) Sum(content []byte) string {
	mac := hmac.New(sha256.New, k)
	mac.Write(content)
	return hex.EncodeToString(mac.Sum(nil))
}

// Short returns a digest of a value under a name, for where there are many. Equal values under other names do not show.
func (k DigestKey) Short(name string, value any) string {
	content, _ := json.Marshal(value) // it was decoded from JSON or YAML
	return k.Sum(append([]byte(name+"\n"), content...))[:16]
}

// DigestKey returns the home's key, and makes it if need be.
func (h *Home) DigestKey(ctx context.Context) (DigestKey, error) {
	key, err := h.digestKey(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the digest key: %w", err)
	}
	return key, nil
}

func (h *Home) digestKey(ctx context.Context) ([]byte, error) {
	if key := os.Getenv(DigestKeyVariable); key != "" {
		return []byte(key), nil
	}
	path := filepath.Join(h.Dir, digestKeyFile)
	if key, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := h.Writable(); err != nil {
		return nil, fmt.Errorf("%w, or set %s", err, DigestKeyVariable)
	}
	lock, err := filelock.Acquire(ctx, filepath.Join(runDir(h.Dir), "digest"+lockExt), filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key = []byte(rand.Text() + rand.Text())
		err = renameio.WriteFile(path, key, 0o600)
	}
	return key, err
}
