package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/internal/packed"
	"github.com/decklog/decklog/ledger/mirror"
	operations "github.com/decklog/decklog/ledger/outline"
)

// The bucket has a brief record of each ledger, in one of 256 groups, since most ledgers are those of one job. A long
// ledger also has a full record, with all its documents. The checkpoint is written last, and says that the brief records are
// complete up to a message. The pages outline the stream's operations.
const (
	groupKeys     = "briefs."
	fullKeys      = "full."
	checkpointKey = "checkpoint"
	pageKeys      = "page."
)

// keyOf makes a key of a ledger's id, which anyone who may publish can choose.
func keyOf(ledger string) string { return events.Hash([]byte(ledger))[:32] }

// groupOf names the group that has a ledger's brief record.
func groupOf(ledger string) string { return keyOf(ledger)[:2] }

// record is a value in the bucket. One that covers no message stands for what the stream has lost.
type record struct {
	Source source
	// From and Through are the positions of the first and the last message that it covers.
	From, Through uint64

	Ledger outline
	// Folded counts the events in Documents, those of the ledger's ancestors too.
	Folded    uint64
	Documents Documents
	// Withheld is the last of the ledger's events for which the stream had a stand-in, or zero.
	Withheld uint64

	// Briefs is the content of a group, and Page that of a page.
	Briefs []record
	Page   *operations.Page

	// Ledgers and Invalid are the checkpoint's counts of ledgers, and of messages that hold no event.
	Ledgers, Invalid int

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

// recordStore keeps records in the bucket. Its keys start with the version of
// what made them, so that another version finds none and starts over.
type recordStore struct {
	bucket *mirror.KeyValue
	prefix string
}

// get returns a record, which is empty if the key has none that can be read.
func (s *recordStore) get(ctx context.Context, key string) (*record, error) {
	entry, err := s.bucket.Get(ctx, s.prefix+key)
	return unpack(entry), err
}

// list returns the records under a prefix that can be read and cover a message.
func (s *recordStore) list(ctx context.Context, keys string) (all []*record, err error) {
	for entry, err := range s.bucket.Entries(ctx, s.prefix+keys+"*") {
		if err != nil {
			return nil, err
		}
		if r := unpack(entry); r.Through > 0 {
			all = append(all, r)
		}
	}
	return all, nil
}

// put stores a record, unless another process has stored one that goes further. With force it always does.
func (s *recordStore) put(ctx context.Context, key string, r *record, force bool) error {
	value, err := packed.Encode(r)
	if err != nil {
		return err
	}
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
	r := packed.Decode[record](entry.Value)
	r.revision = entry.Revision
	return r
}
