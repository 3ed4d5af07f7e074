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
	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// Inspect compares a package's state with the cluster, and changes nothing.
func (s *Store) Inspect(ctx context.Context, p *projector.Package) (Finding, error) {
	p = s.Home.Unsealed(p)
	f := Finding{Key: s.Key, State: InSync}
	var current *corev1.Secret
	err := cluster.Retry(ctx, func() (err error) {
		current, err = s.readSecret(ctx)
		return err
	})
	if err != nil {
		return f, fmt.Errorf("read the package secret: %w", inventory.ExplainForbidden(err, s.Key.StateNamespace))
	}
	f.Stored, err = s.foreign(ctx, p, current)
	if err != nil {
		return f, err
	}

	switch {
	case f.Stored != nil:
		f.State, f.Detail = Foreign, "written by "+f.Stored.Writer()
		f.Stored.Generations, _ = secret.Generations(current)
		f.releases, err = s.releases(ctx, p, f.Stored.Listed())
	case p.Live() && !readable(current):
		f.State = Missing
		f.releases, err = s.releases(ctx, p, nil)
		f.verdict, f.Detail = explainMissing(p, f.releases)
	case p.Unprojected || p.Live() && !matches(p, current):
		f.State, f.Detail = Behind, "it lacks the ledger's later events, or was edited"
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
	// An earlier decklog wrote no progress, although its events fold to one.
	withoutProgress := *p
	withoutProgress.Progress = nil
	isCurrent := func() bool { return encodes(p, current) || p.Progress != nil && encodes(&withoutProgress, current) }
	return adopted || hasGenerations && isCurrent() || encodes(asFirstReleased(&withoutProgress), current)
}

func encodes(p *projector.Package, current *corev1.Secret) bool {
	want, _, err := secret.EncodeOver(p, current)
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
		known, err := inventory.BuildsOn(v, p, current, stored)
		if known {
			stored = nil
		}
		return err
	})
	return stored, err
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
		releases[name] = secret.Release{Latest: head.Revision, Status: head.Status, Foreign: head.Author == "", Authors: head.Authors, Shared: sharers[name] != ""}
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
