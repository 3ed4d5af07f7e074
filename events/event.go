// Package events defines what decklog records: the envelope, the payload of
// each event type, and the encoding that is stored, hashed and mirrored.
package events

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// MaxSize bounds an encoded event, so that a NATS message can always carry it.
const MaxSize = 512 << 10

// ErrTooLarge is returned by [Event.Seal] for an event over [MaxSize].
var ErrTooLarge = errors.New("event is larger than 512 KiB")

// Key identifies a package.
type Key struct {
	Cluster        string `json:"cluster"`
	StateNamespace string `json:"stateNamespace"`
	Package        string `json:"package"`
	Override       string `json:"namespaceOverride,omitempty"`
}

// LocalCluster is the cluster of a package that needs none, and was deployed with
// none in reach. Such a package is on record in its ledger alone.
const LocalCluster = "local"

// Local reports whether the package's cluster is [LocalCluster].
func (k Key) Local() bool { return k.Cluster == LocalCluster }

// Slug names the package within its state namespace, the way Zarf does.
func (k Key) Slug() string {
	if k.Override == "" {
		return k.Package
	}
	return k.Package + "-override-" + k.Override
}

// Event is the envelope around one payload. Seq alone orders events; Time is
// whatever the writer's clock said.
type Event struct {
	Seq    uint64    `json:"seq"`
	Ledger string    `json:"ledger"`
	Time   time.Time `json:"time"`
	Type   Type      `json:"type"`
	Key
	Operation string          `json:"operation,omitempty"`
	Actor     Actor           `json:"actor"`
	Data      json.RawMessage `json:"data"`
	Link      Link            `json:"link,omitempty"`
	// Prev is the hash of the event before, and empty in the first.
	Prev string `json:"prev"`

	stored []byte
}

// Head is a position in a ledger: an event's number and hash. The zero Head
// stands before the first event.
type Head struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

// New wraps a payload in an event that is not sealed yet.
func New(key Key, operation string, actor Actor, payload Payload) (Event, error) {
	data, err := json.Marshal(payload)
	if err != nil {
		return Event{}, fmt.Errorf("encode %s: %w", payload.Type(), err)
	}
	return Event{Type: payload.Type(), Key: key, Operation: operation, Actor: actor, Data: data}, nil
}

// Seal places the event after a ledger's head and fixes its encoding.
func (e Event) Seal(ledger string, after Head, now time.Time) (Event, error) {
	e.Seq, e.Ledger, e.Time, e.Prev = after.Seq+1, ledger, now.UTC(), after.Hash
	stored, err := json.Marshal(e)
	if err != nil {
		return Event{}, fmt.Errorf("encode %s: %w", e.Type, err)
	}
	if len(stored) > MaxSize {
		return Event{}, fmt.Errorf("%s: %w", e.Type, ErrTooLarge)
	}
	e.stored = stored
	return e, nil
}

// Decode reads a sealed event. It keeps stored, which must not change afterwards.
func Decode(stored []byte) (Event, error) {
	var e Event
	if err := unmarshal(stored, &e); err != nil {
		return Event{}, fmt.Errorf("decode event: %w", err)
	}
	e.stored = stored
	return e, nil
}

// Bytes returns a sealed event exactly as stored, with any fields that this
// version does not know. Pass these on; never encode the event again.
func (e Event) Bytes() []byte { return e.stored }

// Head returns the position of a sealed event or, for a stand-in, that of the last event in its run.
func (e Event) Head() Head {
	if w, ok := e.Withheld(); ok {
		return Head{Seq: e.Seq, Hash: w.Hash}
	}
	return Head{Seq: e.Seq, Hash: Hash(e.stored)}
}

// Hash is the hex SHA-256 that links events.
func Hash(stored []byte) string {
	sum := sha256.Sum256(stored)
	return hex.EncodeToString(sum[:])
}
