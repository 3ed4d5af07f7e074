package source

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/decklog/decklog/daemon/internal/archive"
	"github.com/decklog/decklog/daemon/internal/fetch"
	"github.com/decklog/decklog/daemon/internal/signature"
	"github.com/decklog/decklog/daemon/internal/yaml12"
	"github.com/decklog/decklog/daemon/spec"
)

const bundleDefinition = "uds-bundle.yaml"

// Bundle is the content of a UDS bundle.
type Bundle struct {
	// Name is how messages call it.
	Name string
	// Definition is its uds-bundle.yaml, as JSON.
	Definition []byte
	// Signer is set if the definition's signature has been verified.
	Signer   string
	Warnings []string
	Blobs    spec.Blobs
	Manifest archive.Manifest
	Close    func()
}

// OpenBundle opens a bundle's archive, which it verifies whole, or its URL. The options' signature is the bundle's own.
func OpenBundle(ctx context.Context, path string, opts Options) (*Bundle, error) {
	path, err := locate(path)
	if err != nil {
		return nil, err
	}
	r := newReader(ctx, opts)
	r.name = displayName(path)
	b := &Bundle{Name: r.name, Close: r.close}
	if err = r.openBundle(path, b); err == nil {
		err = r.readBundle(b)
	}
	if err := r.outcome(err); err != nil {
		r.close()
		return nil, err
	}
	b.Signer, b.Warnings = r.provenance.Signer, r.warnings
	return b, nil
}

func (r *reader) openBundle(path string, b *Bundle) error {
	if isRegistryURL(path) {
		published, err := r.openRegistry(path)
		if err == nil {
			b.Blobs, b.Manifest = published, published.Manifest()
		}
		return err
	}
	dir, err := r.newTempFolder("bundle-")
	if err != nil {
		return err
	}
	if path, err = r.localArchive(path, dir); err != nil {
		return err
	}
	file, manifest, err := archive.OpenLayout(r.ctx, path, archive.Options{Dir: dir, SHA256: r.opts.Shasum})
	if err != nil {
		return r.archiveError(err)
	}
	b.Blobs, b.Manifest, r.closers = file, manifest, append(r.closers, file.Close)
	return nil
}

func (r *reader) readBundle(b *Bundle) error {
	read := func(name string) ([]byte, error) {
		layer, found := b.Manifest.Titled(name)
		if !found {
			return nil, nil
		}
		return archive.ReadBlob(r.ctx, b.Blobs, layer)
	}
	text, textErr := read(bundleDefinition)
	legacy, legacyErr := read(bundleDefinition + ".sig")
	if err := errors.Join(textErr, legacyErr); err != nil {
		return position{file: r.name}.errorf("%s", fetch.RedactURLs(err.Error()))
	} else if text == nil {
		return position{file: r.name}.errorf("it has no %s; give what uds create has made", bundleDefinition)
	}
	// Its signature is all that vouches for its members' keys, so passing over it takes the user's word.
	if policy := r.opts.Signature; legacy != nil && policy.Verify == "" && !policy.Demands() {
		return position{file: r.name}.errorf("it is signed, and no signer is named; give its publisher's --key, or --verify=if-possible to verify its packages alone")
	}
	err := r.checkSignature(signature.Signed{Content: text, Claimed: legacy != nil, Legacy: legacy})
	if err == nil {
		b.Definition, err = toJSON(filepath.Join(r.name, bundleDefinition), text)
	}
	return err
}

func toJSON(file string, text []byte) ([]byte, error) {
	root, err := parseOneDocument(file, text)
	if err != nil || root == nil {
		return []byte("null"), err
	}
	data, err := yaml12.Decode(root)
	if err != nil {
		return nil, position{file: file}.errorf("broken YAML: a key or value that JSON cannot hold; quote anything that starts with {{, ! or a dot")
	}
	return json.Marshal(data)
}
