package operation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// Standing is how a package secret compares with the ledger.
type Standing string

// The standings.
const (
	// InSync means that the secret says what the ledger does.
	InSync Standing = "InSync"
	// Behind means that this ledger wrote the secret, and has moved on since.
	Behind Standing = "Behind"
	// Missing means that a live package has no readable secret.
	Missing Standing = "Missing"
	// Foreign means that Zarf or another ledger has written the secret.
	Foreign Standing = "Foreign"
	// Busy means that an operation is under way, so the secret is its business.
	Busy Standing = "Busy"
)

// Finding is what a comparison of the ledger with the cluster found, and what
// was done about it.
type Finding struct {
	Key      events.Key
	Standing Standing
	Detail   string
	// Repair says what was done, and is empty if nothing was.
	Repair string

	stored   *secret.Stored
	verdict  secret.Verdict
	releases map[events.Release]secret.Release
}

// inspect compares a package's state with the cluster, and changes nothing.
func (s *session) inspect(p *projector.Package) (Finding, error) {
	f := Finding{Key: s.key, Standing: InSync}
	var current *corev1.Secret
	err := cluster.Persist(s.ctx, func() (err error) {
		current, err = s.readSecret()
		return err
	})
	if err != nil {
		return f, fmt.Errorf("read the package secret: %w", err)
	}
	if f.stored, err = s.foreign(p, current); err != nil {
		return f, err
	}

	switch {
	case f.stored != nil:
		f.Standing, f.Detail = Foreign, "written by "+f.stored.Writer()
		f.releases, err = s.releases(p, f.stored.Package.Releases())
	case p.Live() && !readable(current):
		f.Standing = Missing
		f.releases, err = s.releases(p, nil)
		f.verdict, f.Detail = explainMissing(p, f.releases)
	case p.Unprojected || p.Live() && !matches(p, current):
		f.Standing, f.Detail = Behind, "it lacks the ledger's later events, or was edited"
	}
	return f, err
}

func readable(current *corev1.Secret) bool {
	if current == nil {
		return false
	}
	_, err := secret.Decode(current)
	return err == nil
}

func matches(p *projector.Package, current *corev1.Secret) bool {
	want, err := secret.Encode(p)
	return secret.Fingerprint(current) == p.Adopted ||
		err == nil && secret.Fingerprint(current) == secret.Fingerprint(want) && labels.SelectorFromSet(want.Labels).Matches(labels.Set(current.Labels))
}

// lostItsNote reports whether a secret that passes for Zarf's is only this
// ledger's own, with decklog's key mangled.
func lostItsNote(p *projector.Package, current *corev1.Secret) bool {
	want, err := secret.Encode(p)
	return err == nil && p.Live() && p.Adopted == "" && secret.SameRecord(current, want)
}

func explainMissing(p *projector.Package, releases map[events.Release]secret.Release) (secret.Verdict, string) {
	verdict, differences := secret.Explain(p, releases)
	switch verdict {
	case secret.Lost:
		return verdict, "every release stands as recorded"
	case secret.Removed:
		return verdict, "every release is gone too"
	case secret.Undecided:
		return verdict, "no release tells whether it was lost or removed"
	}
	return verdict, strings.Join(differences, "; ")
}

// foreign returns what a secret says, unless the state already builds on it or
// there is nothing to read. A secret is this ledger's own if the event that it
// names is in this ledger: a stale copy of the ledger lacks that event.
func (s *session) foreign(p *projector.Package, current *corev1.Secret) (*secret.Stored, error) {
	if current == nil {
		return nil, nil
	}
	stored, err := secret.Decode(current)
	if errors.Is(err, secret.ErrMangled) || err == nil && stored.Fingerprint == p.Adopted {
		return nil, nil
	}
	if err == nil && stored.Package.Ledger == "" && lostItsNote(p, current) {
		return nil, nil
	}
	if err != nil || stored.Package.Ledger == "" || !p.Live() && !p.Unprojected {
		return stored, err
	}
	err = s.Home.Ledger.View(s.ctx, func(v *ledger.View) error {
		head := stored.Package.Head
		if head.Seq == 0 || head.Seq > v.Head().Seq {
			return nil
		}
		e, err := v.Event(head.Seq)
		if err == nil && e.Head() == head && e.Key == s.key {
			stored = nil
		}
		return err
	})
	return stored, err
}

// releases looks up the releases on record, and some others.
func (s *session) releases(p *projector.Package, others []events.Release) (map[events.Release]secret.Release, error) {
	heads, err := s.helm.Survey(s.ctx, slices.Concat(p.Releases(), others))
	if err != nil {
		return nil, err
	}
	sharers, err := s.sharers()
	if err != nil {
		return nil, err
	}
	releases := map[events.Release]secret.Release{}
	for name, head := range heads {
		releases[name] = secret.Release{Latest: head.Revision, Status: head.Status, Shared: sharers[name] != ""}
	}
	for _, chart := range p.Charts() {
		if _, exists := heads[chart.Release]; !exists {
			remains, err := s.helm.Remains(s.ctx, chart.Release, chart.Objects)
			if err != nil {
				return nil, err
			}
			releases[chart.Release] = secret.Release{Remains: remains}
		}
	}
	return releases, nil
}
