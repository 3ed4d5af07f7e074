package projector

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/decklog/decklog/events"
)

// A package is stored as a snapshot, a document for each event since that, and a tip that counts them. Each event of a short
// operation makes a new snapshot. In a long one that would cost the square of its length, so there the events pile up for
// a while. When a snapshot is due follows from the events alone, so the documents do not depend on how events were batched.
const (
	// shortOperation is the most steps that a short operation has.
	shortOperation = 8
	// sinceBytesPerStep lets the events since a snapshot grow to about the snapshot's own size.
	sinceBytesPerStep = 1 << 10
)

// tip says how far a package's documents have come.
type tip struct {
	// Hash is that of the package's last event, and so stands for all of them.
	Hash string `json:"hash"`
	// Events counts those since the snapshot, and Size their bytes.
	Events int `json:"events,omitempty"`
	Size   int `json:"size,omitempty"`
}

// storedPackage is a package's state, and what is to be stored of it.
type storedPackage struct {
	state *Package
	// shared is set while a [Memo] or the snapshot may hold some of state.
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
	size := s.tip.Size + len(e.Bytes())
	due := !s.state.Open() || e.Type == events.TypeOperationFinished || size > sinceBytesPerStep*(len(s.state.Operation.Steps)-shortOperation)
	s.shared = s.shared || !due && s.snapshot == s.state
	s.unshare(payload)
	s.last = e
	if due {
		s.snapshot, s.tip, s.added = s.state, tip{}, nil
	} else {
		s.added = append(s.added, e.Bytes())
		s.tip = tip{Events: s.tip.Events + 1, Size: size}
	}
	return s.state.join(e, payload)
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
