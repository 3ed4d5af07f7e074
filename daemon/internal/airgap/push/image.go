package push

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/spec"
)

// parts is all that an image consists of, each part once.
type parts struct {
	// manifests has those of an index before it, so the image's own is the last.
	manifests []distribution.Manifest
	blobs     []ocispec.Descriptor
	size      int64
	seen      map[digest.Digest]bool
}

// root returns the image's own manifest or index, and children the manifests that it lists.
func (p *parts) root() distribution.Manifest       { return p.manifests[len(p.manifests)-1] }
func (p *parts) children() []distribution.Manifest { return p.manifests[:len(p.manifests)-1] }

// CheckImages returns an error unless a package has every part of some images.
func CheckImages(ctx context.Context, blobs spec.Blobs, images []spec.Image) error {
	_, err := readParts(ctx, blobs, images)
	return err
}

func readParts(ctx context.Context, blobs spec.Blobs, images []spec.Image) ([]parts, error) {
	all := make([]parts, len(images))
	return all, each(ctx, len(images), func(ctx context.Context, i int) error {
		all[i].seen = map[digest.Digest]bool{}
		if err := all[i].addManifest(ctx, blobs, images[i].Root); err != nil {
			return fmt.Errorf("image %s: %w", images[i].Name, err)
		}
		return nil
	})
}

// partsOf goes by a manifest's fields and not by its type, since charts and signatures travel as images too.
func partsOf(m distribution.Manifest) (manifests, blobs []ocispec.Descriptor, err error) {
	var listed struct {
		Config            *ocispec.Descriptor
		Layers, Manifests []ocispec.Descriptor
	}
	if err := json.Unmarshal(m.Text, &listed); err != nil {
		return nil, nil, fmt.Errorf("the manifest %s: %w", m.Digest, err)
	}
	if listed.Config != nil {
		listed.Layers = append(listed.Layers, *listed.Config)
	}
	return listed.Manifests, listed.Layers, nil
}

func (p *parts) addManifest(ctx context.Context, blobs spec.Blobs, root ocispec.Descriptor) error {
	if !p.isNew(root) {
		return nil
	}
	text, err := archive.ReadBlob(ctx, blobs, root)
	if err != nil {
		return err
	}
	own := distribution.Manifest{MediaType: root.MediaType, Digest: root.Digest, Text: text}
	children, layers, err := partsOf(own)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := p.addManifest(ctx, blobs, child); err != nil {
			return err
		}
	}
	for _, blob := range layers {
		switch _, found := blobs.Locate(blob); {
		case !found && len(blob.URLs) > 0: // it may not be copied, and nodes fetch it from there
		case !found, blob.Digest.Validate() != nil:
			return fmt.Errorf("the package lacks its blob %.80q; fetch or build the package again", blob.Digest)
		case p.isNew(blob):
			p.blobs = append(p.blobs, blob)
		}
	}
	p.manifests = append(p.manifests, own)
	return nil
}

func (p *parts) isNew(part ocispec.Descriptor) bool {
	if p.seen[part.Digest] {
		return false
	}
	p.seen[part.Digest] = true
	p.size += part.Size
	return true
}
