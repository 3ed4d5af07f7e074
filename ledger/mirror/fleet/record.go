package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
)

// The bucket has two records of each ledger, with its brief documents and with all, and one
// checkpoint. That is written last, and says that the brief ones are complete up to a message.
const (
	briefKeys     = "brief."
	fullKeys      = "full."
	checkpointKey = "checkpoint"
)

// maxRecordSize bounds what a value may unpack to.
const maxRecordSize = 64 << 20

// keyOf makes a key of a ledger's id, which anyone who may publish can choose.
func keyOf(ledger string) string { return events.Hash([]byte(ledger))[:32] }

// record is a value in the bucket. One that covers no message stands for a ledger that the stream has lost.
type record struct {
	Source source
	// From and Through are the positions of the first and the last message that it covers.
	From, Through uint64

	Ledger outline `json:",omitzero"`
	// Folded counts the events in Documents, those of the ledger's ancestors too.
	Folded    uint64    `json:",omitempty"`
	Documents Documents `json:",omitempty"`

	// Ledgers and Invalid are the checkpoint's counts of ledgers, and of messages that hold no event.
	Ledgers, Invalid int `json:",omitempty"`

	// revision is that of the value which this one is, or replaces.
	revision uint64
}

// awaitsAncestors reports whether the fold of a restored ledger lacks events, which another ledger's messages may bring.
func (r *record) awaitsAncestors() bool {
	return r.Ledger.Parent.Ledger != "" && r.Folded != r.Ledger.Last.Head.Seq
}

// outdoes reports whether the record goes further than another, and is of the same stream at the same time or later.
func (r *record) outdoes(other *record) bool {
	return r.Source.Created.Equal(other.Source.Created) && r.Source.Removed >= other.Source.Removed && r.Through > other.Through
}

// source identifies a stream for as long as it only grows.
type source struct {
	Created time.Time
	Removed uint64
}

// recordStore keeps records in the bucket. Its keys start with the fold's
// version, so that a changed fold finds none and starts over.
type recordStore struct {
	bucket *mirror.KeyValue
	prefix string
}

// get returns a record, which is empty if the key has none that can be read.
func (s *recordStore) get(ctx context.Context, key string) (*record, error) {
	entry, err := s.bucket.Get(ctx, s.prefix+key)
	return unpack(entry), err
}

// briefs returns the brief records that can be read, by ledger.
func (s *recordStore) briefs(ctx context.Context) (map[string]*record, error) {
	all := map[string]*record{}
	for entry, err := range s.bucket.Entries(ctx, s.prefix+briefKeys+"*") {
		if err != nil {
			return nil, err
		}
		if r := unpack(entry); r.Through > 0 {
			all[r.Ledger.ID] = r
		}
	}
	return all, nil
}

// put stores a record, unless another process has stored one that goes further. With force it always does.
func (s *recordStore) put(ctx context.Context, key string, r *record, force bool) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	value := s2.EncodeBetter(nil, text)
	for revision := r.revision; ; {
		if err := s.bucket.Update(ctx, s.prefix+key, value, revision); !errors.Is(err, mirror.ErrConflict) {
			return err
		}
		stored, err := s.get(ctx, key)
		if err != nil {
			return err
		}
		if !force && stored.outdoes(r) {
			return nil
		}
		revision = stored.revision
	}
}

func unpack(entry mirror.Entry) *record {
	r := &record{revision: entry.Revision}
	if size, err := s2.DecodedLen(entry.Value); err != nil || size > maxRecordSize {
		return r
	}
	if text, err := s2.Decode(nil, entry.Value); err != nil || json.Unmarshal(text, r) != nil {
		return &record{revision: entry.Revision}
	}
	return r
}
