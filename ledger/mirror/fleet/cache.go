package fleet

import (
	"context"
	"errors"
	"iter"

	"github.com/decklog/decklog/ledger/mirror"
)

// cache is one reader's use of the bucket. Whatever goes wrong with the bucket, the reader goes on from the stream.
type cache struct {
	mirror *mirror.Mirror
	// rebuild has it ignore the stored records, and overwrite them.
	rebuild bool

	// records is nil if the bucket cannot be opened. bucketErr is why that is, or why it cannot be read or written.
	records   *recordStore
	bucketErr error

	// source is the stream as it is, and start the position of its first message.
	source source
	start  uint64
}

// use has load read the records of a version, and then has update bring them up to the stream.
func (c *cache) use(ctx context.Context, version string, load func() error, update func(mirror.Snapshot) error) error {
	if bucket, err := c.mirror.OpenBucket(ctx); err != nil {
		c.bucketErr = err
	} else {
		defer bucket.Close()
		c.records = &recordStore{bucket, version + "."}
		c.bucketErr = load()
	}
	// The stream is asked last, so that no record is ahead of it.
	stream, err := c.mirror.Snapshot(ctx)
	if err != nil {
		return err
	}
	c.source, c.start = source{stream.Created(), stream.Removed()}, stream.Start()
	return update(stream)
}

// lostOnlyOldest reports whether the stream has every message from its first on, as under a limit on its age or its size.
func (c *cache) lostOnlyOldest() bool { return c.source.Removed == c.start-1 }

// holds reports whether the stream still has every message that a record was made from.
// Where those of a restored ledger's ancestors are is not known.
func (c *cache) holds(r *record) bool {
	spared := c.lostOnlyOldest() && r.From >= c.start && r.Ledger.Parent.Ledger == ""
	return r.Source.Created.Equal(c.source.Created) && (r.Source.Removed == c.source.Removed || spared)
}

// store writes nothing more after a failure.
func (c *cache) store(ctx context.Context, key string, r *record) {
	if c.bucketErr == nil {
		c.bucketErr = c.records.put(ctx, key, r, c.rebuild)
	}
}

// storeIfFits is for a record whose absence has only its own messages read again.
func (c *cache) storeIfFits(ctx context.Context, key string, r *record) {
	if c.bucketErr != nil {
		return
	}
	if c.store(ctx, key, r); errors.Is(c.bucketErr, mirror.ErrTooLarge) {
		c.bucketErr = nil
	}
}

// messagesBetween yields the messages after one position, up to and including another.
func messagesBetween(ctx context.Context, stream mirror.Snapshot, after, through uint64) iter.Seq2[mirror.Message, error] {
	return func(yield func(mirror.Message, error) bool) {
		for msg, err := range stream.Messages(ctx, after, mirror.Filter{}) {
			if msg.Position > through || !yield(msg, err) {
				return
			}
		}
	}
}
