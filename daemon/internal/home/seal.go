package home

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Seal encrypts a text for an event, with a key that is derived from the digest key.
// The same text gives the same result, so that two definitions can still be compared.
func (h *Home) Seal(ctx context.Context, text []byte) (string, error) {
	digestKey, err := h.DigestKey(ctx)
	if err != nil {
		return "", err
	}
	key := deriveSealKey(digestKey)
	if os.Getenv(DigestKeyVariable) != "" {
		if err := h.keepSealKey(key); err != nil {
			return "", fmt.Errorf("keep the sealing key: %w", err)
		}
	}
	return key.seal(text), nil
}

// keepSealKey saves a key that came from the environment, which the process that recovers an operation may lack.
func (h *Home) keepSealKey(key sealKey) error {
	path := filepath.Join(h.Dir, "seal-"+key.id()+".key")
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return renameio.WriteFile(path, key, 0o600, renameio.WithTempDir(h.Dir))
}

// sealKeys returns each key that the home has. It makes none.
func (h *Home) sealKeys() (keys []sealKey) {
	if digestKey := os.Getenv(DigestKeyVariable); digestKey != "" {
		keys = append(keys, deriveSealKey([]byte(digestKey)))
	}
	if digestKey, err := os.ReadFile(filepath.Join(h.Dir, digestKeyFile)); err == nil {
		keys = append(keys, deriveSealKey(digestKey))
	}
	kept, _ := fs.Glob(os.DirFS(h.Dir), "seal-*.key") // the pattern is valid
	for _, name := range kept {
		if key, err := os.ReadFile(filepath.Join(h.Dir, name)); err == nil && len(key) == sealKeySize {
			keys = append(keys, key)
		}
	}
	return keys
}

// Unseal returns a definition with its whole text. A part whose key the home lacks stays masked and sealed.
func (h *Home) Unseal(d events.Definition) events.Definition {
	if !d.IsSealed() {
		return d
	}
	keys := h.sealKeys()
	if whole, ok := unseal[events.Definition](keys, d.Sealed); ok {
		d.Package, d.Concealment = whole.Package, whole.Concealment
	}
	d.Components = slices.Clone(d.Components)
	for i, masked := range d.Components {
		if whole, ok := unseal[events.ComponentDefinition](keys, masked.Sealed); ok {
			c := &d.Components[i]
			c.Removal, c.Concealment = whole.Removal, whole.Concealment
			if string(whole.Spec) != "null" { // it is sealed only if something in it is masked
				c.Spec = whole.Spec
			}
		}
	}
	return d
}

// Unsealed returns a copy of a package's state, with the definition that [Home.Unseal] gives.
func (h *Home) Unsealed(p *projector.Package) *projector.Package {
	whole := *p
	whole.Definition = h.Unseal(p.Definition)
	return &whole
}

func unseal[Part events.Definition | events.ComponentDefinition](keys []sealKey, sealed string) (part Part, ok bool) {
	for _, key := range keys {
		if text, ok := key.open(sealed); ok {
			return part, json.Unmarshal(text, &part) == nil
		}
	}
	return part, false
}

// sealKey is a key for AES-256-GCM, and then one for the HMAC that makes a nonce of each text.
type sealKey []byte

const sealKeySize = 64

func deriveSealKey(digestKey []byte) sealKey {
	key, _ := hkdf.Key(sha256.New, digestKey, nil, "decklog seal 1", sealKeySize) // the size is within its limit
	return key
}

func (k sealKey) id() string { return events.Hash(k)[:8] }

func (k sealKey) cipher() cipher.AEAD {
	// Neither fails for a key of this size.
	block, _ := aes.NewCipher(k[:sealKeySize/2])
	aead, _ := cipher.NewGCM(block)
	return aead
}

// seal returns the key's id, a colon, and the nonce and the ciphertext in base64.
func (k sealKey) seal(text []byte) string {
	aead, mac := k.cipher(), hmac.New(sha256.New, k[sealKeySize/2:])
	mac.Write(text)
	nonce := mac.Sum(nil)[:aead.NonceSize()]
	return k.id() + ":" + base64.RawStdEncoding.EncodeToString(aead.Seal(slices.Clone(nonce), nonce, text, nil))
}

func (k sealKey) open(sealed string) (text []byte, ok bool) {
	encoded, isOwn := strings.CutPrefix(sealed, k.id()+":")
	if !isOwn {
		return nil, false
	}
	aead := k.cipher()
	data, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil || len(data) < aead.NonceSize() {
		return nil, false
	}
	text, err = aead.Open(nil, data[:aead.NonceSize()], data[aead.NonceSize():], nil)
	return text, err == nil
}
