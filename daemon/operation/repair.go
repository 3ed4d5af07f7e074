package operation

import (
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

var errDiverged = errors.New("the package secret is missing")

// licence says how far a caller may go in repairing a secret.
type licence int

const (
	// forQuery records what others did, and writes nothing to the cluster.
	forQuery licence = iota
	// forDaemon also restores a secret that was clearly lost.
	forDaemon
	// forOperation also restores one when nothing speaks against it.
	forOperation
	// forRebuild also records that releases have changed.
	forRebuild
)

// remedy returns the events that a finding calls for, and whether the secret
// is to be written after them.
func (s *session) remedy(p *projector.Package, f Finding, may licence) (repair string, payloads []events.Payload, write bool) {
	switch missing := f.Standing == Missing; {
	case f.Standing == Foreign:
		return "recorded that writer's state", secret.Adopt(p, f.stored, f.releases, s.site.Target, time.Now().UTC()), false
	case missing && f.verdict == secret.Removed:
		return "recorded the removal", []events.Payload{events.RemovalObserved{}}, false
	case missing && f.verdict == secret.Diverged && may >= forRebuild:
		return "recorded the difference and restored the secret", []events.Payload{secret.Realign(p, f.releases, s.site.Target)}, true
	case missing && (f.verdict == secret.Lost && may >= forDaemon || f.verdict == secret.Undecided && may >= forOperation):
		return "restored the secret", nil, true
	case f.Standing == Behind && may >= forDaemon:
		return "updated the secret", nil, true
	}
	return "", nil, false
}

// catchUp records what others have done to the package and repairs its secret.
// For an operation, a difference that it may not repair is an error.
func (s *session) catchUp(may licence) (Finding, error) {
	s.written = nil
	p, err := s.state()
	if err != nil {
		return Finding{}, err
	}
	f, err := s.inspect(p)
	if err != nil {
		return f, err
	}
	repair, payloads, write := s.remedy(p, f, may)
	if repair == "" && f.Standing != InSync && may >= forOperation {
		return f, fmt.Errorf("%w and %s; check that, then run `decklog rebuild %s` to record it", errDiverged, f.Detail, s.key.Package)
	}
	if write && s.lease == nil {
		return f, nil
	}
	if _, err := s.record(s.ctx, s.key, always("", payloads...)); err != nil {
		return f, err
	}
	if f.Repair = repair; write {
		return f, s.projectAndRecord(f.Standing == Missing)
	}
	return f, nil
}

// current returns the package's state once it has caught up with the cluster,
// and has settled what another ledger may have abandoned there.
func (s *session) current() (*projector.Package, error) {
	if _, err := s.catchUp(forOperation); errors.Is(err, errDiverged) {
		return nil, Refuse(err)
	} else if err != nil {
		return nil, err
	}
	p, err := s.state()
	if err != nil || p.Abandoned == "" {
		return p, err
	}
	return s.settle(p)
}
