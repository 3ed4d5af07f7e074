package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/daemon/webhook"
	"github.com/decklog/decklog/events"
)

// The tables. One transaction moves the cursor and queues the messages, so a crash loses none.
const (
	// cursors has the only cursor, under its own name.
	cursors table[cursor] = "cursor"
	// ledgers has what has been read of each ledger, by its id.
	ledgers table[ledgerState] = "ledgers"
	// starts has the operations whose end has not been read, by their ids.
	starts table[start] = "starts"
	// floors has, for each life of a package, how far it had come at the first start.
	floors table[rank] = "floors"
	// told has the incidents for which a message was queued.
	told table[telling] = "told"
	// drifts has a digest of each drift that was told and has not cleared.
	drifts table[string] = "drifts"
	// drafts has the news that waits for more to be known.
	drafts table[draft] = "drafts"
	// outbox has the messages to deliver, in order. They no longer change.
	outbox table[webhook.Message] = "outbox"
)

// store is the service's file. It holds nothing of the webhook's URL.
type store struct{ db *bolt.DB }

func openStore(path string) (*store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Second})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w; if it is damaged, delete it to go on from the present", path, err)
	}
	return &store{db}, nil
}

// txn is a transaction that remembers its errors, and fails at its end if it had any.
type txn struct {
	bolt *bolt.Tx
	err  error
}

func (t *txn) note(err error) { t.err = errors.Join(t.err, err) }

func (s *store) view(read func(*txn)) error    { return s.db.View(inTxn(read)) }
func (s *store) update(write func(*txn)) error { return s.db.Update(inTxn(write)) }

func inTxn(work func(*txn)) func(*bolt.Tx) error {
	return func(tx *bolt.Tx) error {
		t := &txn{bolt: tx}
		work(t)
		return t.err
	}
}

// table is the name of a bucket whose values are the JSON of a T.
type table[T any] string

func (name table[T]) get(t *txn, key string) (value T, found bool) {
	bucket := t.bolt.Bucket([]byte(name))
	if bucket == nil {
		return value, false
	}
	stored := bucket.Get([]byte(key))
	if stored != nil {
		t.note(json.Unmarshal(stored, &value))
	}
	return value, stored != nil
}

func (name table[T]) put(t *txn, key string, value T) {
	stored, err := json.Marshal(value)
	t.note(err)
	if bucket := name.writable(t); bucket != nil {
		t.note(bucket.Put([]byte(key), stored))
	}
}

// add puts a value after all that were added before it.
func (name table[T]) add(t *txn, value T) {
	if bucket := name.writable(t); bucket != nil {
		n, err := bucket.NextSequence()
		t.note(err)
		name.put(t, fmt.Sprintf("%020d", n), value)
	}
}

func (name table[T]) delete(t *txn, key string) {
	if bucket := name.writable(t); bucket != nil {
		t.note(bucket.Delete([]byte(key)))
	}
}

// all yields the entries in the order of their keys. The table must not change meanwhile.
func (name table[T]) all(t *txn) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		bucket := t.bolt.Bucket([]byte(name))
		if bucket == nil {
			return
		}
		c := bucket.Cursor()
		for key, stored := c.First(); key != nil; key, stored = c.Next() {
			var value T
			t.note(json.Unmarshal(stored, &value))
			if !yield(string(key), value) {
				return
			}
		}
	}
}

func (name table[T]) count(t *txn) int {
	if bucket := t.bolt.Bucket([]byte(name)); bucket != nil {
		return bucket.Stats().KeyN
	}
	return 0
}

func (name table[T]) writable(t *txn) *bolt.Bucket {
	bucket, err := t.bolt.CreateBucketIfNotExists([]byte(name))
	t.note(err)
	return bucket
}

// keyOf joins the parts of a key. It is a digest, since a publisher can make a part empty, or too long for a key.
func keyOf(parts ...string) string { return events.Hash(fmt.Appendf(nil, "%q", parts))[:32] }
