package projector

import (
	"bytes"
	"sync/atomic"

	"github.com/decklog/decklog/events"
)

// Memo remembers the last package that it saw stored, so that an operation does not decode its state for each event.
// It goes by the hash of the package's last event, so it is never stale. Its zero value is ready, and safe for concurrent use.
type Memo struct{ last atomic.Pointer[memoEntry] }

// memoEntry is a state, which nobody may change, and the document of its [tip].
type memoEntry struct {
	tip   []byte
	state *Package
}

// Load is like the function [Load].
func (m *Memo) Load(s Store, key events.Key) (*Package, error) {
	p, err := m.Peek(s, key)
	if err != nil {
		return nil, err
	}
	return p.Clone(), nil
}

// Peek is like Load, and copies nothing. The state is shared, so the caller must not change it.
func (m *Memo) Peek(s Store, key events.Key) (*Package, error) {
	p, err := m.load(s.Get, key)
	if err != nil {
		return nil, err
	}
	if ledger := s.Get(restoredAs); ledger != nil && string(ledger) != p.Ledger {
		p = p.Clone()
		p.passTo(string(ledger))
	}
	return p, nil
}

// NewFold is like the function [NewFold].
func (m *Memo) NewFold(get func(key string) []byte) *Fold {
	return &Fold{get: get, memo: m, packages: map[events.Key]*storedPackage{}, releases: map[events.Key]*Release{}, clusters: map[string]*Cluster{}}
}

// load returns a state that may be shared.
func (m *Memo) load(get func(key string) []byte, key events.Key) (*Package, error) {
	if last := m.last.Load(); last != nil && bytes.Equal(get(tipName(key)), last.tip) {
		return last.state, nil
	}
	return read(get, key)
}
