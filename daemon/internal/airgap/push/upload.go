package push

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

const (
	defaultConcurrency = 6
	// mountTries is how often a blob is offered as a mount to a registry that answers with a plea for a pause.
	mountTries = 2
)

// Upload says how a plan is carried out.
type Upload struct {
	// Concurrency is how many blobs go at once. Zero means the default.
	Concurrency int
	// Progress is told now and then how far the blobs have come.
	Progress func(string)
	// Overwriting is called with the tags that stand for other images, if any do, before the first is written.
	Overwriting func([]events.Move) error
	// Pushed is called for each image once the registry has all of it. Calls may be concurrent.
	Pushed func(events.ImagePushed) error
}

// Run uploads each missing blob once, mounts it wherever else it is needed, and then writes the manifests.
func (p *Plan) Run(ctx context.Context, u Upload) error {
	m := &meter{}
	for _, image := range p.images {
		m.total += image.record.Sent
	}
	stop := m.report(ctx, u.Progress)
	err := p.sendBlobs(ctx, cmp.Or(u.Concurrency, defaultConcurrency), m)
	if err := cmp.Or(stop(), err); err != nil {
		return p.registry.named(err)
	}
	moves, err := p.announceOverwrites(ctx, u.Overwriting)
	if err != nil {
		return err
	}
	recorded := make([]bool, len(p.images))
	err = each(ctx, len(p.images), func(ctx context.Context, i int) error {
		image := p.images[i]
		if err := p.complete(ctx, image, moves[i]); err != nil {
			return p.registry.named(fmt.Errorf("image %s: %w", image.record.Name, err))
		}
		recorded[i] = true
		return u.Pushed(image.record)
	})
	if err != nil {
		p.recordArrivals(ctx, recorded, u.Pushed)
	}
	return err
}

// announceOverwrites returns the tags that each image has yet to get. It looks only now, since an upload may take hours.
func (p *Plan) announceOverwrites(ctx context.Context, announce func([]events.Move) error) ([][]events.Move, error) {
	moves := make([][]events.Move, len(p.images))
	err := each(ctx, len(p.images), func(ctx context.Context, i int) (err error) {
		image := p.images[i]
		mayRead := func() bool {
			return slices.ContainsFunc(image.blobs, func(blob ocispec.Descriptor) bool {
				has, _ := p.registry.hasBlob(ctx, image.repository, blob, false)
				return has
			})
		}
		moves[i], err = p.registry.movesAt(ctx, image.target, image.record.Image, mayRead)
		return err
	})
	overwrites := slices.DeleteFunc(slices.Concat(moves...), func(move events.Move) bool { return move.From == "" })
	if err != nil || len(overwrites) == 0 {
		return moves, p.registry.named(err)
	}
	return moves, announce(overwrites)
}

// recordArrivals looks briefly for the images whose last answer was cut off. The next deploy would not send them again.
func (p *Plan) recordArrivals(ctx context.Context, recorded []bool, pushed func(events.ImagePushed) error) {
	ctx, cancel := arrivalContext(ctx)
	defer cancel()
	once := *p.registry
	once.Retry = Retry{}
	_ = each(ctx, len(p.images), func(ctx context.Context, i int) error {
		if recorded[i] {
			return nil
		}
		if held, err := once.holds(ctx, p.images[i].target, p.images[i].record.Digest); err != nil || !held {
			return err
		}
		return pushed(p.images[i].record)
	})
}

func (p *Plan) sendBlobs(ctx context.Context, concurrency int, m *meter) error {
	uploads, stopped := parallel.WithContext(ctx, concurrency)
	for _, b := range p.blobs {
		out := &outgoingBlob{Descriptor: b.Descriptor, source: p.source, meter: m}
		// Opened here, the blobs that have an order are read in it. After a failure, the upload opens its own.
		if position, _ := p.source.Locate(b.Descriptor); position > 0 && b.from == "" && stopped.Err() == nil {
			out.unread, _ = p.source.Fetch(stopped, b.Descriptor)
		}
		uploads.Go(func() error {
			err := p.registry.sendBlob(stopped, out, b.from, b.to)
			if err == nil && b.damaged {
				err = p.registry.checkRepaired(stopped, b)
			}
			if err != nil {
				return fmt.Errorf("image %s: %w", b.image.record.Name, err)
			}
			return nil
		})
	}
	return uploads.Wait()
}

// sendBlob gives some repositories a blob: each by a mount from one that has it, if there is one.
func (r *Registry) sendBlob(ctx context.Context, blob *outgoingBlob, from string, to []string) error {
	defer blob.close()
	content := func() (io.ReadCloser, error) { return blob.open(ctx) }
	for _, name := range to {
		if from != "" {
			// The progress counts each blob once, even if the registry does not mount it.
			blob.close()
			blob.body, blob.meter = nil, &meter{}
		}
		tries := 0
		err := r.Retry.do(ctx, func() error {
			if tries++; tries > mountTries {
				from = ""
			}
			return r.client.Repository(name).PutBlob(ctx, blob.Descriptor, from, content)
		})
		if err != nil {
			return blob.blame(ctx, err)
		}
		from = cmp.Or(from, name)
	}
	return nil
}

// checkRepaired returns an error if a blob is still damaged. A registry may take an upload, and keep the copy that it has under that digest.
func (r *Registry) checkRepaired(ctx context.Context, b *plannedBlob) error {
	for _, repository := range b.to {
		if state, err := r.lookForBlob(ctx, repository, b.Descriptor, true); err != nil {
			return err
		} else if state == distribution.Damaged {
			return fmt.Errorf("the registry keeps a damaged copy of the blob %s in place of the one that was sent; "+
				"delete it from the registry's storage, and deploy with --force", b.Digest)
		}
	}
	return nil
}

// complete writes an image's manifests. Until it has them, a garbage collection may take its blobs, which are then sent again.
func (p *Plan) complete(ctx context.Context, image *plannedImage, moves []events.Move) error {
	if err := p.sendManifests(ctx, image, moves); !lacksBlobs(err) {
		return err
	}
	for _, blob := range image.blobs {
		has, err := p.registry.hasBlob(ctx, image.repository, blob, true)
		if err == nil && !has {
			err = p.registry.sendBlob(ctx, &outgoingBlob{Descriptor: blob, source: p.source, meter: &meter{}}, "", []string{image.repository})
		}
		if err != nil {
			return err
		}
	}
	return p.sendManifests(ctx, image, moves)
}

// sendManifests writes only the tags that have to move, since a registry may refuse to write any twice.
func (p *Plan) sendManifests(ctx context.Context, image *plannedImage, moves []events.Move) error {
	if image.listed && len(moves) == 0 {
		return nil
	}
	byDigest := image.children()
	if slices.Contains(image.references, image.record.Digest) {
		byDigest = image.manifests
	}
	for _, m := range byDigest {
		if err := p.registry.putManifest(ctx, image.repository, m.Digest.String(), m); err != nil {
			return err
		}
	}
	for _, move := range moves {
		if err := p.registry.putManifest(ctx, image.repository, move.Name, image.root()); err != nil {
			return fmt.Errorf("tag %s: %w", move.Name, err)
		}
	}
	return nil
}
