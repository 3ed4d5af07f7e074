package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
)

// Manifest lists the files of something that has been published.
type Manifest struct {
	Digest digest.Digest
	Layers []ocispec.Descriptor
}

// Titled returns the layer that holds a file.
func (m Manifest) Titled(name string) (ocispec.Descriptor, bool) {
	for _, layer := range m.Layers {
		if layer.Annotations[ocispec.AnnotationTitle] == name {
			return layer, true
		}
	}
	return ocispec.Descriptor{}, false
}

// ReadBlob returns a small blob, checked against its digest.
func ReadBlob(ctx context.Context, blobs content.Fetcher, blob ocispec.Descriptor) ([]byte, error) {
	if blob.Size > maxText {
		return nil, fmt.Errorf("the blob %.80s is over the limit of %d MiB", blob.Digest, maxText>>20)
	}
	if err := blob.Digest.Validate(); err != nil {
		return nil, fmt.Errorf("the blob %.80q: %w", blob.Digest, err)
	}
	return content.FetchAll(ctx, blobs, blob)
}

// ReadManifest returns the manifest in a blob.
func ReadManifest(ctx context.Context, blobs content.Fetcher, blob ocispec.Descriptor) (Manifest, error) {
	text, err := ReadBlob(ctx, blobs, blob)
	if err != nil {
		return Manifest{}, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(text, &manifest); err != nil {
		return Manifest{}, fmt.Errorf("read the manifest %s: %w", blob.Digest, err)
	}
	return Manifest{Digest: blob.Digest, Layers: manifest.Layers}, nil
}

// OpenLayout verifies a tar file that holds an OCI layout, as a UDS bundle does, and returns its one manifest.
func OpenLayout(ctx context.Context, path string, opts Options) (*File, Manifest, error) {
	var l layout
	file, err := scan(ctx, path, opts, &l)
	if err != nil {
		return nil, Manifest{}, err
	}
	manifest, err := l.manifest(ctx, file)
	if err != nil {
		file.Close()
		return nil, Manifest{}, err
	}
	return file, manifest, nil
}

// layout checks that each blob has the digest that it is named by.
type layout struct {
	limits unpacker
	index  []byte
}

func (l *layout) visit(e entry) (err error) {
	if err = l.limits.checkEntry(e); err == nil && strings.TrimPrefix(e.path, hclLayout) == ocispec.ImageIndexFile {
		l.index, err = readText(e)
	}
	return err
}

func (l *layout) hashed(name string, content ocispec.Descriptor) error {
	if dir, sum := path.Split(name); dir == "blobs/sha256/" && sum != content.Digest.Encoded() {
		return errors.New("it does not match its digest; " + damagedAdvice)
	}
	return nil
}

func (l *layout) manifest(ctx context.Context, file *File) (Manifest, error) {
	var index ocispec.Index
	err := json.Unmarshal(l.index, &index)
	if IsHCLBundle(index) {
		return Manifest{}, ErrHCLBundle
	}
	if err != nil || len(index.Manifests) != 1 {
		return Manifest{}, fmt.Errorf("entry %q: it is missing, or does not name one manifest; this is not a whole bundle as uds create makes it", ocispec.ImageIndexFile)
	}
	return ReadManifest(ctx, file, index.Manifests[0])
}
