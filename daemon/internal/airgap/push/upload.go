package push

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/go-digest"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

const defaultConcurrency = 6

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
	if err := p.announceOverwrites(ctx, u.Overwriting); err != nil {
		return err
	}
	recorded := make([]bool, len(p.images))
	err = each(ctx, len(p.images), func(ctx context.Context, i int) error {
		image := p.images[i]
		if err := p.sendManifests(ctx, image); err != nil {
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

// announceOverwrites looks at the tags only now, since an upload may take hours.
func (p *Plan) announceOverwrites(ctx context.Context, announce func([]events.Move) error) error {
	moves := make([][]events.Move, len(p.images))
	err := each(ctx, len(p.images), func(ctx context.Context, i int) (err error) {
		moves[i], err = p.registry.movesAt(ctx, p.images[i].target, p.images[i].record.Image)
		return err
	})
	overwrites := slices.DeleteFunc(slices.Concat(moves...), func(move events.Move) bool { return move.From == "" })
	if err != nil || len(overwrites) == 0 {
		return p.registry.named(err)
	}
	return announce(overwrites)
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
		// Opened here, the blobs that have an order are read in it. After a failure, the upload opens its own.
		var opened io.ReadCloser
		if position, _ := p.source.Locate(b.Descriptor); position > 0 && b.from == "" && stopped.Err() == nil {
			opened, _ = p.source.Fetch(stopped, b.Descriptor)
		}
		uploads.Go(func() error {
			if err := p.sendBlob(stopped, b, opened, m); err != nil {
				return fmt.Errorf("image %s: %w", p.images[b.image].record.Name, err)
			}
			return nil
		})
	}
	return uploads.Wait()
}

// sendBlob closes the blob's content, which may be nil.
func (p *Plan) sendBlob(ctx context.Context, b *plannedBlob, opened io.ReadCloser, m *meter) error {
	r := p.registry
	from := b.from
	for _, name := range b.to {
		err := r.Retry.do(ctx, func() error {
			if from != "" {
				// A registry that does not mount asks for an upload, or refuses.
				m = &meter{}
				err := r.repository(name).Mount(ctx, b.Descriptor, from, func() (io.ReadCloser, error) { return p.open(ctx, b, nil, m) })
				if err == nil || isRetryable(err) {
					return err
				}
			}
			content, err := p.open(ctx, b, opened, m)
			if opened = nil; err != nil {
				return err
			}
			defer content.Close()
			if err = r.repository(name).Blobs().Push(ctx, b.Descriptor, content); err != nil {
				_ = content.Close()
				m.done.Add(-content.read.Load())
			}
			return err
		})
		if err != nil {
			return err
		}
		from = cmp.Or(from, name)
	}
	return nil
}

func (p *Plan) open(ctx context.Context, b *plannedBlob, opened io.ReadCloser, m *meter) (_ *blobBody, err error) {
	if opened == nil {
		if opened, err = p.source.Fetch(ctx, b.Descriptor); err != nil {
			return nil, fmt.Errorf("read it from the package: %s", readable(err)) //nolint:errorlint // this is no answer of the cluster's registry
		}
	}
	body := &blobBody{content: opened, close: sync.OnceValue(opened.Close), meter: m}
	if !p.source.Verified() { // otherwise the registry's own check is enough for what may have changed since
		body.content = &checkedBlob{content: opened, left: b.Size, verifier: b.Digest.Verifier()}
	}
	return body, nil
}

func (p *Plan) sendManifests(ctx context.Context, image plannedImage) error {
	repo := p.registry.repository(image.repository)
	last := len(image.manifests) - 1
	for i, m := range image.manifests {
		references := []string{m.Digest.String()}
		if i == last {
			references = image.references
		}
		for _, ref := range references {
			if err := p.registry.Retry.do(ctx, func() error { return repo.PushReference(ctx, m.Descriptor, bytes.NewReader(m.text), ref) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// blobBody is the body of an upload. It counts what has been read.
type blobBody struct {
	content io.Reader
	close   func() error
	meter   *meter
	read    atomic.Int64
}

// Read runs in a goroutine of the HTTP transport's, where a panic would end the process.
func (b *blobBody) Read(p []byte) (n int, err error) {
	err = parallel.Safely(func() (err error) {
		n, err = b.content.Read(p)
		return err
	})
	b.read.Add(int64(n))
	b.meter.done.Add(int64(n))
	return n, err
}

func (b *blobBody) Close() error { return b.close() }

var errDamaged = errors.New("a blob in the package does not match its digest; publish the package again")

// checkedBlob holds back the end of a blob unless all of it has the right digest, so no registry can complete a wrong one.
type checkedBlob struct {
	content  io.Reader
	left     int64
	verifier digest.Verifier
}

func (c *checkedBlob) Read(p []byte) (int, error) {
	if c.left == 0 {
		return 0, io.EOF
	}
	n, err := c.content.Read(p[:min(int64(len(p)), c.left)])
	_, _ = c.verifier.Write(p[:n]) // a hash takes every write
	if whole := int64(n) == c.left; whole && !c.verifier.Verified() || !whole && errors.Is(err, io.EOF) {
		return 0, permanent{errDamaged}
	}
	c.left -= int64(n)
	return n, err
}
