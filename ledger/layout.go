package ledger

import (
	"cmp"
	"encoding/binary"
	"iter"

	"github.com/decklog/decklog/events"
)

// The file's layout, which docs/reference/formats.md describes. Only meta and events are
// the record; the index and the state can be rebuilt from them.
var (
	bucketMeta   = []byte("meta")
	bucketEvents = []byte("events")
	bucketIndex  = []byte("index")

	keyFormat = []byte("format")
	keyID     = []byte("id")
	keyHead   = []byte("head")
	// keyProjection is the version that last derived the index, and is absent while that is incomplete.
	keyProjection = []byte("projection")
	// keyDocument is the only key in the bucket of a large document.
	keyDocument = []byte("document")
)

// statePrefix starts the name of the state's bucket, which ends in the version of its fold. The
// key of the same name in meta holds the last event applied to it.
const statePrefix = "state"

const seqSize = 8

func seqKey(prefix []byte, seq uint64) []byte {
	return binary.BigEndian.AppendUint64(prefix[:len(prefix):len(prefix)], seq)
}

// seqOf returns the number that a key ends in. No event has the number 0, which
// stands for a key that is too short.
func seqOf(key []byte) uint64 {
	if len(key) < seqSize {
		return 0
	}
	return binary.BigEndian.Uint64(key[len(key)-seqSize:])
}

// term is something that the index finds events by.
type term struct {
	kind byte
	name string
}

func byPackage(name string) term { return term{'p', name} }
func byOperation(id string) term { return term{'o', id} }
func byType(t events.Type) term  { return term{'t', string(t)} }

// prefix is what the term's keys start with. Each ends in an event's number.
func (t term) prefix() []byte { return append(append([]byte{t.kind}, t.name...), 0) }

func (t term) compare(other term) int {
	return cmp.Or(cmp.Compare(t.kind, other.kind), cmp.Compare(t.name, other.name))
}

// terms yields the terms that an event is indexed by.
func terms(e events.Event) iter.Seq[term] {
	return func(yield func(term) bool) {
		if yield(byPackage(e.Package)) && yield(byType(e.Type)) && e.Operation != "" {
			yield(byOperation(e.Operation))
		}
	}
}

func encodeHead(h events.Head) []byte { return append(seqKey(nil, h.Seq), h.Hash...) }

func decodeHead(b []byte) events.Head {
	if len(b) < seqSize {
		return events.Head{}
	}
	return events.Head{Seq: seqOf(b[:seqSize]), Hash: string(b[seqSize:])}
}
