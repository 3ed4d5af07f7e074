package clusterstate

import (
	"context"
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

// The standings, which the Go API documents.
const (
	InSync  Standing = "InSync"
	Behind  Standing = "Behind"
	Missing Standing = "Missing"
	Foreign Standing = "Foreign"
	Busy    Standing = "Busy"
)

// Finding is what a comparison of the ledger with the cluster found, and what
// was done about it.
type Finding struct {
	Standing Standing
	Detail   string
	// Repair says what was done, and is empty if nothing was.
	Repair string

	// Stored is what another writer's secret says, if the standing is [Foreign].
	Stored *secret.Stored

	verdict  secret.Verdict
	releases map[events.Release]secret.Release
}

// Removed reports whether the secret is missing because another tool has removed the package.
func (f Finding) Removed() bool { return f.Standing == Missing && f.verdict == secret.Removed }

// Inspect compares a package's state with the cluster, and changes nothing.
func (s *Store) Inspect(ctx context.Context, p *projector.Package) (Finding, error) {
	p, f := s.Home.Unsealed(p), Finding{Standing: InSync}
	if s.Key.Local() {
		if p.Unprojected {
			f.Standing = Behind
		}
		return f, nil
	}
	var current *corev1.Secret
	err := cluster.Retry(ctx, func() (err error) {
		current, err = s.readSecret(ctx)
		return err
	})
	if err != nil {
		return f, fmt.Errorf("read the package secret: %w", ExplainForbidden(err, s.Key.StateNamespace))
	}
	f.Stored, err = s.foreign(ctx, p, current)
	if err != nil {
		return f, err
	}

	switch {
	case f.Stored != nil:
		f.Standing, f.Detail = Foreign, "written by "+f.Stored.Writer()
		f.Stored.Generations, _ = secret.Generations(current)
		f.releases, err = s.releases(ctx, p, f.Stored.Package.Releases())
	case p.Live() && !readable(current):
		f.Standing = Missing
		f.releases, err = s.releases(ctx, p, nil)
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
	_, hasGenerations := secret.Generations(current)
	stored, err := secret.Decode(current)
	adopted := err == nil && stored.IsAdopted(p.Adopted)
	return adopted || hasGenerations && encodes(p, current) || encodes(asFirstReleased(p), current)
}

func encodes(p *projector.Package, current *corev1.Secret) bool {
	want, err := secret.Encode(p)
	return err == nil && secret.Fingerprint(current) == secret.Fingerprint(want) && labels.SelectorFromSet(want.Labels).Matches(labels.Set(current.Labels))
}

// asFirstReleased returns a package as the first release of decklog wrote it into a secret.
func asFirstReleased(p *projector.Package) *projector.Package {
	bare := *p
	bare.Components, bare.LaterOperations = slices.Clone(p.Components), 0
	for i := range bare.Components {
		bare.Components[i].Charts = slices.Clone(bare.Components[i].Charts)
	}
	for _, chart := range bare.Charts() {
		chart.Revision = events.Revision{}
	}
	return &bare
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
	case secret.Diverged:
	case secret.Lost:
		return verdict, "every release stands as recorded"
	case secret.Removed:
		return verdict, "every release is gone too"
	case secret.Undecided:
		return verdict, "no release tells whether it was lost or removed"
	}
	return verdict, strings.Join(differences, "; ")
}

// foreign returns what a secret says, unless the state already builds on it or there is nothing to read.
// A state that lacks some of the secret's text does not, even if this ledger wrote that secret.
func (s *Store) foreign(ctx context.Context, p *projector.Package, current *corev1.Secret) (stored *secret.Stored, err error) {
	if current == nil {
		return nil, nil
	}
	stored, err = secret.Decode(current)
	if errors.Is(err, secret.ErrMangled) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if stored.Completes(p) {
		return stored, nil
	}
	err = s.Home.Ledger.View(ctx, func(v *ledger.View) error {
		known, err := buildsOn(v, p, current, stored)
		if known {
			stored = nil
		}
		return err
	})
	return stored, err
}

// buildsOn reports whether a package's state has all that its secret says. A secret is this
// ledger's own if the event that it names is in this ledger: a stale copy of the ledger lacks that event.
func buildsOn(v *ledger.View, p *projector.Package, current *corev1.Secret, stored *secret.Stored) (bool, error) {
	head := stored.Package.Head
	switch {
	case stored.IsAdopted(p.Adopted):
		return true, nil
	case stored.Package.Ledger == "":
		return lostItsNote(p, current), nil
	case !p.Live() && !p.Unprojected, head.Seq == 0, head.Seq > v.Head().Seq:
		return false, nil
	}
	e, err := v.Event(head.Seq)
	return err == nil && e.Head() == head && e.Key == p.Key, err
}

// releases looks up the releases on record, and those that the package's secret lists.
func (s *Store) releases(ctx context.Context, p *projector.Package, listed []events.Release) (map[events.Release]secret.Release, error) {
	heads, err := s.Helm.Survey(ctx, slices.Concat(p.Releases(), listed))
	if err != nil {
		return nil, err
	}
	// Who else lists a release matters only if the package's own secret does not, and finding out reads all secrets.
	var sharers map[events.Release]string
	if slices.ContainsFunc(p.Releases(), func(r events.Release) bool { return !slices.Contains(listed, r) }) {
		if sharers, err = s.Sharers(ctx); err != nil {
			return nil, err
		}
	}
	releases := map[events.Release]secret.Release{}
	for name, head := range heads {
		releases[name] = secret.Release{Latest: head.Revision, Status: head.Status, Foreign: head.Author == "", Shared: sharers[name] != ""}
	}
	for _, chart := range p.Charts() {
		if _, exists := heads[chart.Release]; !exists {
			remains, err := s.Helm.Remains(ctx, chart.Release, chart.Objects)
			if err != nil {
				return nil, err
			}
			releases[chart.Release] = secret.Release{Remains: remains}
		}
	}
	return releases, nil
}
