package mirror

import (
	"context"
	"errors"
	"iter"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Bucket is the name of the key-value store for what is derived from the stream.
const Bucket = "DECKLOG"

const (
	bucketStream  = "KV_" + Bucket
	bucketSubject = "$KV." + Bucket + "."
	// bucketShare is how many times smaller than the stream's the bucket's limit is. Some accounts require one.
	bucketShare = 4
)

// The errors of [KeyValue.Update] that a caller can act on.
var (
	// ErrConflict means that the key has another revision by now.
	ErrConflict error = jetstream.ErrKeyExists
	// ErrTooLarge means that the value exceeds a message.
	ErrTooLarge = nats.ErrMaxPayload
)

// KeyValue is the [Bucket]. It has a connection of its own, so that a
// permission which it lacks ends no reading of the stream.
type KeyValue struct {
	mirror *Mirror
	kv     jetstream.KeyValue
}

// Entry is a revision of a key's value. It is zero for a key that was never written.
type Entry struct {
	Value    []byte
	Revision uint64
}

// OpenBucket creates the bucket if need be, with as many replicas as the stream and a share of its limit. Its caller closes it.
func (m *Mirror) OpenBucket(ctx context.Context) (*KeyValue, error) {
	own, err := connectWithin(ctx, m.config)
	if err != nil {
		return nil, err
	}
	kv, err := request(ctx, own, func(ctx context.Context) (jetstream.KeyValue, error) {
		kv, err := own.js.KeyValue(ctx, Bucket)
		if !errors.Is(err, jetstream.ErrBucketNotFound) {
			return kv, err
		}
		stream, err := own.js.Stream(ctx, Stream)
		if err != nil {
			return nil, err
		}
		return own.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{
			Bucket:      Bucket,
			Description: "the state of decklog's ledgers, derived from the stream " + Stream,
			Replicas:    stream.CachedInfo().Config.Replicas,
			MaxBytes:    stream.CachedInfo().Config.MaxBytes / bucketShare, // the -1 of no limit gives 0, which is none too
		})
	})
	if err != nil {
		own.Close()
		return nil, err
	}
	return &KeyValue{own, kv}, nil
}

// Close drops the bucket's connection.
func (b *KeyValue) Close() { b.mirror.Close() }

// Get returns a key's newest entry, as the bucket's leader has it.
func (b *KeyValue) Get(ctx context.Context, key string) (Entry, error) {
	msg, err := b.mirror.lastMessage(ctx, bucketStream, bucketSubject+key)
	if msg == nil {
		return Entry{}, err
	}
	return Entry{msg.Data, msg.Sequence}, err
}

// Entries yields those of the keys that a subject pattern matches, and ends after an error.
func (b *KeyValue) Entries(ctx context.Context, pattern string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		stream, err := request(ctx, b.mirror, func(ctx context.Context) (jetstream.Stream, error) { return b.mirror.js.Stream(ctx, bucketStream) })
		if err != nil {
			yield(Entry{}, err)
			return
		}
		for msg, err := range b.mirror.scan(ctx, stream, 0, selection{subjects: bucketSubject + pattern}) {
			if !yield(Entry{msg.body, msg.Position}, err) {
				return
			}
		}
	}
}

// Update stores a value in place of one revision of a key.
func (b *KeyValue) Update(ctx context.Context, key string, value []byte, revision uint64) error {
	_, err := request(ctx, b.mirror, func(ctx context.Context) (uint64, error) { return b.kv.Update(ctx, key, value, revision) })
	return err
}
