// Package team reaches the stream that a cluster's daemon keeps for everyone who deploys there.
//
// The daemon's chart makes a Secret with a fixed name in the state namespace, which names the daemon's pod. The daemon
// adds its port and a token. Others read that Secret and forward a port to the pod, so the API server decides who may.
//
// [Find] looks for a stream, a [Publisher] sends it a home's events, and an [Announcer] is the daemon's side.
package team

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/ledger/mirror"
)

// How long the API server, and then the daemon, may take to answer, once the credentials are at hand.
const (
	// Promptly is for a person who waits for an answer.
	Promptly = 2 * time.Second
	// Patiently is for work that must get done, and that nobody waits for.
	Patiently = 10 * time.Second
)

// ErrUnknown is wrapped when a cluster could not be asked whether it has a stream.
var ErrUnknown = errors.New("cannot tell whether the cluster keeps a team's history")

// MovedError says that a stream holds only a part of the team's history, since its daemon forwards it to another system.
type MovedError struct {
	// To is that system's address, without credentials.
	To string
}

func (e *MovedError) Error() string {
	return fmt.Sprintf("the team's history has moved to the NATS server at %q; name it with --nats or DECKLOG_NATS_URL", e.To)
}

// Place is where a team may keep its stream.
type Place struct {
	Cluster        *cluster.Cluster
	StateNamespace string
}

// Find returns the stream at a place, or nil if there is none. It reads one Secret and does not contact the daemon, so
// the stream may yet prove to be out of reach. The home in homeDir, if there is one, remembers the answer.
//
// If the cluster cannot be asked, that memory decides: a stream that was there is returned with the error, and a place
// that had none still has none. Without a memory the error wraps [ErrUnknown].
func Find(ctx context.Context, homeDir string, at Place, limit time.Duration) (*Stream, error) {
	entry, err := at.readEntry(ctx, limit)
	last := Recall(homeDir, at.Cluster.Target, at.StateNamespace)
	switch {
	case err == nil && entry == nil:
		last.replace(Memory{Presence: Absent})
		return nil, nil
	case err == nil:
		s := newStream(at, entry.name(at), entry, limit)
		last.replace(Memory{Presence: Present, Name: s.Name})
		return s, nil
	case last.Presence == Absent:
		return nil, nil
	case last.Presence == Present:
		return newStream(at, last.Name, nil, limit), fmt.Errorf("NATS at %s: %w", last.Name, err)
	}
	return nil, fmt.Errorf("%w: %w", ErrUnknown, err)
}

// FindHistory is [Find] for a reader, who needs all that the team has done. It fails with a [MovedError] if the stream
// has only a part of that. If found is set beside an error, the history exists and cannot be read.
func FindHistory(ctx context.Context, homeDir string, at Place, limit time.Duration) (config mirror.Config, found bool, err error) {
	s, err := Find(ctx, homeDir, at, limit)
	switch {
	case s == nil:
		return mirror.Config{}, false, err
	case s.MovedTo != "":
		err = &MovedError{To: s.MovedTo}
	}
	return s.Config(), true, err
}
