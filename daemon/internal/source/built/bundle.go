package built

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/signature"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/daemon/spec"
)

// Bundle is the content of a UDS bundle.
type Bundle struct {
	// Name is how messages call it.
	Name string
	// Definition is its uds-bundle.yaml, as JSON.
	Definition []byte
	// Signer is set if the definition's signature has been verified.
	Signer   string
	Blobs    spec.Blobs
	Manifest archive.Manifest
	// Close lets go of its file or its registry.
	Close func()
}

// OpenBundle opens a bundle's archive, which it verifies whole, or its URL. The options' signature is the bundle's own.
func OpenBundle(ctx context.Context, path string, opts Options, temp *tempdir.Lazy, warnings *diag.Warnings) (*Bundle, error) {
	b, err := openBlobs(ctx, path, opts, temp)
	if err != nil {
		return nil, err
	}
	if err := b.readDefinition(ctx, opts.Signature, warnings); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func openBlobs(ctx context.Context, path string, opts Options, temp *tempdir.Lazy) (*Bundle, error) {
	name := displayName(path)
	if isRegistryURL(path) {
		published, err := openRegistry(ctx, path, opts)
		if err != nil {
			return nil, err
		}
		return &Bundle{Name: name, Blobs: published, Manifest: published.Manifest(), Close: published.Close}, nil
	}
	dir, err := temp.NewFolder("bundle-")
	if err != nil {
		return nil, err
	}
	if path, err = localArchive(ctx, path, dir, opts); err != nil {
		return nil, err
	}
	file, manifest, err := archive.OpenLayout(ctx, path, archive.Options{Dir: dir, SHA256: opts.Shasum})
	if err != nil {
		return nil, fmt.Errorf("archive %s: %w", name, err)
	}
	return &Bundle{Name: name, Blobs: file, Manifest: manifest, Close: file.Close}, nil
}

func (b *Bundle) readDefinition(ctx context.Context, policy signature.Policy, warnings *diag.Warnings) (err error) {
	text, textErr := b.readFile(ctx, zarfyaml.BundleFile)
	sig, sigErr := b.readFile(ctx, zarfyaml.BundleFile+".sig")
	switch err := errors.Join(textErr, sigErr); {
	case err != nil:
		return blobError(b.Name, err)
	case text == nil:
		return fmt.Errorf("%s: it has no %s; give what uds create has made", b.Name, zarfyaml.BundleFile)
	case sig != nil && policy.Verify == "" && !policy.Demands():
		// The bundle's signature is all that vouches for its members' keys, so passing over it takes the user's word.
		return fmt.Errorf("%s: it is signed, and no signer is named; give its publisher's --key, or --verify=if-possible to verify its packages alone", b.Name)
	}
	if b.Signer, err = verify(b.Name, signature.Signed{Content: text, Claimed: sig != nil, Legacy: sig}, policy, warnings); err != nil {
		return err
	}
	b.Definition, err = toJSON(filepath.Join(b.Name, zarfyaml.BundleFile), text)
	return err
}

// readFile returns nil for a file that the bundle does not have.
func (b *Bundle) readFile(ctx context.Context, name string) ([]byte, error) {
	layer, found := b.Manifest.Titled(name)
	if !found {
		return nil, nil
	}
	return archive.ReadBlob(ctx, b.Blobs, layer)
}

func toJSON(file string, text []byte) ([]byte, error) {
	root, err := yamldoc.ParseOne(file, text)
	if err != nil || root == nil {
		return []byte("null"), err
	}
	data, err := yamldoc.Decode12(root)
	if err != nil {
		return nil, fmt.Errorf("%s: broken YAML: a key or value that JSON cannot hold; quote anything that starts with {{, ! or a dot", file)
	}
	return json.Marshal(data)
}
