package ledger

import (
	"encoding/binary"

	"github.com/decklog/decklog/events"
)

// The file's layout, which docs/formats.md describes. Only meta and events are
// the record; index and state can be rebuilt from them.
var (
	bucketMeta   = []byte("meta")
	bucketEvents = []byte("events")
	bucketIndex  = []byte("index")
	bucketState  = []byte("state")

	keyFormat     = []byte("format")
	keyID         = []byte("id")
	keyHead       = []byte("head")
	keyProjection = []byte("projection")
)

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

func byPackage(name string) []byte { return []byte("p" + name + "\x00") }
func byOperation(id string) []byte { return []byte("o" + id + "\x00") }
func byType(t events.Type) []byte  { return []byte("t" + t + "\x00") }

// indexKeys returns the entries that an event has in the index.
func indexKeys(e events.Event) [][]byte {
	keys := [][]byte{seqKey(byPackage(e.Package), e.Seq), seqKey(byType(e.Type), e.Seq)}
	if e.Operation != "" {
		keys = append(keys, seqKey(byOperation(e.Operation), e.Seq))
	}
	return keys
}

func encodeHead(h events.Head) []byte { return append(seqKey(nil, h.Seq), h.Hash...) }

func decodeHead(b []byte) events.Head {
	if len(b) < seqSize {
		return events.Head{}
	}
	return events.Head{Seq: seqOf(b[:seqSize]), Hash: string(b[seqSize:])}
}
