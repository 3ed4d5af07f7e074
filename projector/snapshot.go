package projector

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/decklog/decklog/events"
)

// A package is stored as a snapshot, a document for each event since that, and a tip that counts them. A snapshot for each event
// would cost the square of an operation's length, so the events pile up until they are a share of all that the operation has had.
// When a snapshot is due follows from the events alone, so the documents do not depend on how events were batched.
const sinceShare = 4

// In a short operation a snapshot costs about as much as an event, so each event makes one.
const shortOperationSteps, shortOperationBytes = 8, 32 << 10

// tip says how far a package's documents have come.
type tip struct {
	// Hash is that of the package's last event, and so stands for all of them.
	Hash string `json:"hash"`
	// Events counts those since the snapshot, and Size their bytes.
	Events int `json:"events,omitempty"`
	Size   int `json:"size,omitempty"`
	// Operation counts the bytes of the open operation's events.
	Operation int `json:"operation,omitempty"`
}

// storedPackage is a package's state, and what is to be stored of it.
type storedPackage struct {
	state *Package
	// shared is set while a [Memo] may hold some of state.
	shared bool
	// snapshot is state or an earlier one, and nil while the stored snapshot stands.
	snapshot *Package
	// tip lacks the hash, which is that of last.
	tip  tip
	last events.Event
	// added holds the events since the snapshot that the store lacks, and mostStored bounds how many it has.
	added      [][]byte
	mostStored int
}

func (m *Memo) loadStored(get func(key string) []byte, key events.Key) (*storedPackage, error) {
	at, err := decode[tip](get(tipName(key)))
	if err != nil {
		return nil, err
	}
	state, err := m.load(get, key)
	return &storedPackage{state: state, shared: true, tip: *at, mostStored: at.Events}, err
}

func (s *storedPackage) apply(e events.Event, payload events.Payload) error {
	s.tip.Events++
	s.tip.Size += len(e.Bytes())
	s.tip.Operation += len(e.Bytes())
	due := s.snapshotDue(e)
	if !due && s.snapshot == s.state {
		s.snapshot = s.state.Clone()
	}
	s.unshare(payload)
	s.last = e
	if due {
		s.snapshot, s.added = s.state, s.added[:0]
		s.tip = tip{Operation: s.tip.Operation}
	} else {
		s.added = append(s.added, e.Bytes())
	}
	err := s.state.join(e, payload)
	if !s.state.Open() && len(s.state.Parts) == 0 {
		s.tip.Operation = 0
	}
	return err
}

// snapshotDue reports whether an event, which the tip counts already, makes a new snapshot.
func (s *storedPackage) snapshotDue(e events.Event) bool {
	if !s.state.Open() || e.Type == events.TypeOperationFinished {
		return true
	}
	short := len(s.state.Operation.Steps) <= shortOperationSteps && s.tip.Operation <= shortOperationBytes
	return short || s.tip.Size > s.tip.Operation/sinceShare
}

// unshare gives the state its own copy of whatever an event may change.
func (s *storedPackage) unshare(payload events.Payload) {
	if !s.shared {
		return
	}
	p := s.state
	if step, ok := payload.(ofStep); ok && p.Open() && len(p.Parts) == 0 {
		s.state = p.cloneFor(step.Ref())
	} else {
		s.state, s.shared = p.Clone(), false
	}
}

// store adds the package's documents to changes. From then on the state is the memo's too.
func (s *storedPackage) store(key events.Key, changes map[string][]byte, memo *Memo) (err error) {
	if s.snapshot != nil {
		if changes[packageName(key)], err = json.Marshal(s.snapshot); err != nil {
			return err
		}
	}
	for i, stored := range s.added {
		changes[sinceName(key, s.tip.Events-len(s.added)+i)] = stored
	}
	for i := s.tip.Events; i < s.mostStored; i++ {
		changes[sinceName(key, i)] = nil
	}
	s.mostStored = max(s.mostStored, s.tip.Events)
	s.tip.Hash = s.last.Head().Hash
	if changes[tipName(key)], err = json.Marshal(s.tip); err != nil {
		return err
	}
	s.shared = true
	memo.last.Store(&memoEntry{changes[tipName(key)], s.state})
	return nil
}

// read decodes a package's state.
func read(get func(key string) []byte, key events.Key) (*Package, error) {
	p, err := decode[Package](get(packageName(key)))
	if err != nil {
		return nil, err
	}
	p.Key = key
	return p, p.catchUp(get)
}

// catchUp applies the events since a package's snapshot. Only an open operation has any.
func (p *Package) catchUp(get func(key string) []byte) error {
	if !p.Open() {
		return nil
	}
	at, err := decode[tip](get(tipName(p.Key)))
	if err != nil {
		return err
	}
	for i := range at.Events {
		e, err := events.Decode(bytes.Clone(get(sinceName(p.Key, i))))
		if err == nil {
			err = p.Apply(e)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnreadable, err)
		}
	}
	return nil
}
