package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"iter"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// maxRecordSize bounds what a value may unpack to.
	maxRecordSize = 64 << 20
)

// bucket is the keys of one version of a fold. It has a connection of its own, so
// that a permission which it lacks ends no reading of the stream.
type bucket struct {
	*Mirror
	kv     jetstream.KeyValue
	prefix string
}

// openBucket creates the bucket if need be, with as many replicas as the stream. Its caller closes it.
func (m *Mirror) openBucket(ctx context.Context, version string) (*bucket, error) {
	own, err := connectWithin(ctx, m.config)
	if err != nil {
		return nil, err
	}
	b := &bucket{Mirror: own, prefix: version + "."}
	b.kv, err = request(ctx, own, func(ctx context.Context) (jetstream.KeyValue, error) {
		kv, err := own.js.KeyValue(ctx, Bucket)
		if !errors.Is(err, jetstream.ErrBucketNotFound) {
			return kv, err
		}
		stream, err := own.js.Stream(ctx, Stream)
		if err != nil {
			return nil, err
		}
		return own.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{
			Bucket: Bucket, Description: "the state of decklog's ledgers, derived from the stream " + Stream, Replicas: stream.CachedInfo().Config.Replicas,
		})
	})
	if err != nil {
		own.Close()
		return nil, err
	}
	return b, nil
}

// records yields those under the keys that a pattern matches, less any that cannot be read.
func (b *bucket) records(ctx context.Context, pattern string) iter.Seq2[*record, error] {
	return func(yield func(*record, error) bool) {
		stream, err := request(ctx, b.Mirror, func(ctx context.Context) (jetstream.Stream, error) { return b.js.Stream(ctx, bucketStream) })
		if err != nil {
			yield(nil, err)
			return
		}
		for h, err := range b.scan(ctx, stream, 0, selection{subjects: bucketSubject + b.prefix + pattern}) {
			if r := unpack(h.body, h.Position); (err != nil || r.Through > 0) && !yield(r, err) {
				return
			}
		}
	}
}

// get returns a record, which is empty if the key has none that can be read.
func (b *bucket) get(ctx context.Context, key string) (*record, error) {
	msg, err := b.lastMessage(ctx, bucketStream, bucketSubject+b.prefix+key)
	if msg == nil {
		return &record{}, err
	}
	return unpack(msg.Data, msg.Sequence), err
}

// put stores a record, unless another process has stored one that goes further. With force it always does.
func (b *bucket) put(ctx context.Context, key string, r *record, force bool) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	value := s2.EncodeBetter(nil, text)
	for revision := r.revision; ; {
		_, err := request(ctx, b.Mirror, func(ctx context.Context) (uint64, error) { return b.kv.Update(ctx, b.prefix+key, value, revision) })
		if !errors.Is(err, jetstream.ErrKeyExists) {
			return err
		}
		stored, err := b.get(ctx, key)
		if err != nil || !force && stored.Source.same(r.Source) && stored.Through > r.Through {
			return err
		}
		revision = stored.revision
	}
}

func unpack(value []byte, revision uint64) *record {
	r := &record{revision: revision}
	if size, err := s2.DecodedLen(value); err != nil || size > maxRecordSize {
		return r
	}
	if text, err := s2.Decode(nil, value); err != nil || json.Unmarshal(text, r) != nil {
		return &record{revision: revision}
	}
	return r
}
