package push

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Plan is what a registry lacks of some images.
type Plan struct {
	registry *Registry
	source   spec.Blobs
	images   []*plannedImage
	// blobs are in the order in which their source has them.
	blobs []*plannedBlob
}

type plannedImage struct {
	target
	parts
	record events.ImagePushed
	// listed is set if the registry has its manifests, under all its names. It may still have lost a blob.
	listed bool
}

// plannedBlob is a blob that some repositories lack.
type plannedBlob struct {
	ocispec.Descriptor
	// from is a repository that has it, if any does.
	from string
	to   []string
	// damaged is set if the registry lists it, and does not have it whole.
	damaged bool
	// image is the first that lacks it.
	image *plannedImage
}

// link is a blob in a repository.
type link struct {
	repository string
	blob       digest.Digest
}

// Plan finds out what the registry lacks. It changes nothing. With readBack, a blob
// counts as there only if the registry can serve it, and not on the registry's word.
func (r *Registry) Plan(ctx context.Context, source spec.Blobs, images []spec.Image, readBack bool) (*Plan, error) {
	all, err := r.describe(ctx, source, images)
	if err != nil {
		return nil, err
	}
	err = each(ctx, len(all), func(ctx context.Context, i int) (err error) {
		all[i].listed, err = r.lists(ctx, all[i])
		return err
	})
	if err != nil {
		return nil, r.named(err)
	}
	states, err := r.blobStates(ctx, all, readBack)
	if err != nil {
		return nil, r.named(err)
	}
	p := &Plan{registry: r, source: source}
	p.addMissing(all, states)
	return p, nil
}

func (r *Registry) describe(ctx context.Context, source spec.Blobs, images []spec.Image) ([]*plannedImage, error) {
	named := make([]events.Image, len(images))
	for i, image := range images {
		named[i] = image.OnRecord()
	}
	targets, err := targetsOf(r.Address, named)
	if err != nil {
		return nil, err
	}
	contents, err := readParts(ctx, source, images)
	if err != nil {
		return nil, err
	}
	all := make([]*plannedImage, len(images))
	for i, t := range targets {
		all[i] = &plannedImage{target: t, parts: contents[i], record: events.ImagePushed{Image: named[i], As: t.names(r.Address), Size: contents[i].size}}
	}
	return all, nil
}

// lists reports whether the registry has an image under all its names, and the manifests of an index too, which a garbage collection may have taken.
// Some registries deny a look at what does not exist yet. So, like a blob, an image that is denied counts as missing: the write will tell.
func (r *Registry) lists(ctx context.Context, image *plannedImage) (bool, error) {
	held, err := r.holds(ctx, image.target, image.record.Digest)
	for _, child := range image.children() {
		if !held {
			break
		}
		var found string
		found, err = r.resolve(ctx, image.repository, child.Digest.String())
		held = found != ""
	}
	if distribution.IsDenied(err) {
		return false, nil
	}
	return held, err
}

// blobStates asks once for each blob in each repository that needs it.
func (r *Registry) blobStates(ctx context.Context, images []*plannedImage, readBack bool) (map[link]distribution.BlobState, error) {
	var links []link
	blobs := map[link]ocispec.Descriptor{}
	for _, image := range images {
		for _, blob := range image.blobs {
			if l := (link{image.repository, blob.Digest}); blobs[l].Digest == "" {
				blobs[l] = blob
				links = append(links, l)
			}
		}
	}
	found := make([]distribution.BlobState, len(links))
	err := each(ctx, len(links), func(ctx context.Context, i int) (err error) {
		found[i], err = r.lookForBlob(ctx, links[i].repository, blobs[links[i]], readBack)
		return err
	})
	states := map[link]distribution.BlobState{}
	for i, l := range links {
		states[l] = found[i]
	}
	return states, err
}

func (r *Registry) lookForBlob(ctx context.Context, repository string, blob ocispec.Descriptor, readBack bool) (state distribution.BlobState, err error) {
	err = r.Retry.do(ctx, func() (err error) {
		state, err = r.client.Repository(repository).LookForBlob(ctx, blob, readBack)
		return err
	})
	if distribution.IsDenied(err) {
		return distribution.Absent, nil
	}
	return state, err
}

func (r *Registry) hasBlob(ctx context.Context, repository string, blob ocispec.Descriptor, readBack bool) (bool, error) {
	state, err := r.lookForBlob(ctx, repository, blob, readBack)
	return state == distribution.Whole, err
}

// addMissing adds the images that are not whole in the registry, and the blobs that they lack.
func (p *Plan) addMissing(images []*plannedImage, states map[link]distribution.BlobState) {
	blobs := map[digest.Digest]*plannedBlob{}
	for _, image := range images {
		whole := image.listed
		for _, blob := range image.blobs {
			b := blobs[blob.Digest]
			if b == nil {
				b = &plannedBlob{Descriptor: blob}
				blobs[blob.Digest] = b
			}
			state := states[link{image.repository, blob.Digest}]
			if state == distribution.Whole {
				b.from = image.repository
				continue
			}
			whole = false
			b.damaged = b.damaged || state == distribution.Damaged
			if b.image == nil {
				b.image = image
				p.blobs = append(p.blobs, b)
			}
			if !slices.Contains(b.to, image.repository) {
				b.to = append(b.to, image.repository)
			}
		}
		if !whole {
			p.images = append(p.images, image)
		}
	}
	slices.SortStableFunc(p.blobs, func(a, b *plannedBlob) int { return spec.CompareBlobs(p.source, a.Descriptor, b.Descriptor) })
	for _, b := range p.blobs {
		if b.from == "" {
			b.image.record.Sent += b.Size
		}
	}
}

// Images lists the images that are to be pushed, as they will be recorded.
func (p *Plan) Images() (all []events.ImagePushed) {
	for _, image := range p.images {
		all = append(all, image.record)
	}
	return all
}
