package push

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Plan is what a registry lacks of some images.
type Plan struct {
	registry *Registry
	source   spec.Blobs
	images   []plannedImage
	// blobs are in the order in which their source has them.
	blobs []*plannedBlob
}

type plannedImage struct {
	target
	manifests []manifest
	record    events.ImagePushed
}

// plannedBlob is a blob that some repositories lack.
type plannedBlob struct {
	ocispec.Descriptor
	// from is a repository that has it, if any does.
	from string
	to   []string
	// image is the first that needs it.
	image int
}

// Plan finds out what the registry lacks. It changes nothing.
func (r *Registry) Plan(ctx context.Context, source spec.Blobs, images []spec.Image) (*Plan, error) {
	named := make([]events.Image, len(images))
	for i, image := range images {
		named[i] = image.OnRecord()
	}
	p := &Plan{registry: r, source: source}
	held, err := r.Holds(ctx, named)
	if err != nil || !slices.Contains(held, false) {
		return p, err
	}
	targets, err := targetsOf(r.Address, named)
	if err != nil {
		return nil, err
	}
	contents, err := readParts(ctx, source, images)
	if err != nil {
		return nil, err
	}

	blobs := map[digest.Digest]*plannedBlob{}
	for i, t := range targets {
		for _, blob := range contents[i].blobs {
			if blobs[blob.Digest] == nil {
				blobs[blob.Digest] = &plannedBlob{Descriptor: blob}
			}
			switch b := blobs[blob.Digest]; {
			case held[i]:
				b.from = t.repository
			case b.to == nil:
				b.to = []string{t.repository}
				b.image = len(p.images)
				p.blobs = append(p.blobs, b)
			case !slices.Contains(b.to, t.repository):
				b.to = append(b.to, t.repository)
			}
		}
		if !held[i] {
			p.images = append(p.images, plannedImage{t, contents[i].manifests, events.ImagePushed{Image: named[i], As: t.names(r.Address), Size: contents[i].size}})
		}
	}
	return p, r.named(p.dropPresentBlobs(ctx))
}

func (p *Plan) dropPresentBlobs(ctx context.Context) error {
	if err := each(ctx, len(p.blobs), func(ctx context.Context, i int) error { return p.lookFor(ctx, p.blobs[i]) }); err != nil {
		return err
	}
	p.blobs = slices.DeleteFunc(p.blobs, func(b *plannedBlob) bool { return len(b.to) == 0 })
	slices.SortStableFunc(p.blobs, func(a, b *plannedBlob) int { return spec.CompareBlobs(p.source, a.Descriptor, b.Descriptor) })
	for _, b := range p.blobs {
		if b.from == "" {
			p.images[b.image].record.Sent += b.Size
		}
	}
	return nil
}

// lookFor leaves in a blob's repositories only those that lack it.
func (p *Plan) lookFor(ctx context.Context, b *plannedBlob) error {
	var lacking []string
	for _, name := range b.to {
		var exists bool
		err := p.registry.Retry.do(ctx, func() (err error) {
			exists, err = p.registry.repository(name).Blobs().Exists(ctx, b.Descriptor)
			return err
		})
		if err != nil {
			return err
		}
		if exists {
			b.from = name
		} else {
			lacking = append(lacking, name)
		}
	}
	b.to = lacking
	return nil
}

// Images lists the images that are to be pushed, as they will be recorded.
func (p *Plan) Images() (all []events.ImagePushed) {
	for _, image := range p.images {
		all = append(all, image.record)
	}
	return all
}
