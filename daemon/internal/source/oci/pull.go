package oci

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"

	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/source/archive"
)

const maxFile = 2 << 30

// Manifest lists the package's files.
func (p *Package) Manifest() archive.Manifest { return p.manifest }

// Has reports whether the package has a file, such as components/web.tar.
func (p *Package) Has(name string) bool {
	_, found := p.manifest.Titled(name)
	return found
}

// Fetch implements [spec.Blobs]. An image's manifests are blobs here too, like every file of a package.
func (p *Package) Fetch(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, error) {
	if err := blob.Digest.Validate(); err != nil {
		return nil, err
	}
	body, err := p.repo.OpenBlob(ctx, blob)
	if distribution.IsNotFound(err) {
		return nil, fmt.Errorf("the blob %s is %w in the registry; publish the package again", blob.Digest, errdef.ErrNotFound)
	}
	return body, err
}

// Verified implements [spec.Blobs].
func (*Package) Verified() bool { return false }

// Locate implements [spec.Blobs]. Only fetching a blob tells whether it is there.
func (p *Package) Locate(ocispec.Descriptor) (position int64, found bool) { return 0, true }

// Pull returns the path of one of the package's files in [Options.BlobDir]. It
// downloads the file unless an undamaged copy is there.
func (p *Package) Pull(ctx context.Context, name string) (string, error) {
	layer, found := p.manifest.Titled(name)
	if !found {
		return "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	if layer.Size > maxFile {
		return "", fmt.Errorf("%s: it is over the limit of %d MiB", name, maxFile>>20)
	}
	if err := layer.Digest.Validate(); err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	path := filepath.Join(p.blobDir, layer.Digest.Algorithm().String(), layer.Digest.Encoded())
	if holds(path, layer) {
		return path, nil
	}
	if err := p.download(ctx, layer, path); err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return path, nil
}

// holds reports whether a file has a layer's content.
func holds(path string, layer ocispec.Descriptor) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return copyVerified(io.Discard, file, layer) == nil
}

// download makes a file appear at path only once it is whole and verified.
func (p *Package) download(ctx context.Context, layer ocispec.Descriptor, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := renameio.TempFile(filepath.Dir(path), path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	body, err := p.Fetch(ctx, layer)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := copyVerified(file, body, layer); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func copyVerified(to io.Writer, from io.Reader, layer ocispec.Descriptor) error {
	verified := content.NewVerifyReader(from, layer)
	if _, err := io.Copy(to, verified); err != nil {
		return err
	}
	return verified.Verify()
}
