package clusterstate

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// addGenerations gives the secret that is to replace current the package's good generations.
func (s *Store) addGenerations(ctx context.Context, want, current *corev1.Secret, p *projector.Package, written bool) error {
	if written && slices.EqualFunc(s.good, p.Good, sameGeneration) && secret.CopyGenerations(want, current) {
		return nil
	}
	all, err := goodGenerations(ctx, s.Home, p, current)
	if err != nil {
		return err
	}
	s.good = p.Good
	return secret.AddGenerations(want, all)
}

func sameGeneration(a, b projector.Generation) bool { return a.Number == b.Number && a.Seq == b.Seq }

// PreviewGenerations returns the content of the good generations of a package that [Tracker.Preview] has returned.
func (t Tracker) PreviewGenerations(ctx context.Context, p *projector.Package) ([]events.Generation, error) {
	current, err := t.readSecret(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the package secret: %w", err)
	}
	return goodGenerations(ctx, t.Home, p, current)
}

// goodGenerations returns the content of a package's good generations. It replays the
// ledger only for those that neither the present state nor the secret has.
func goodGenerations(ctx context.Context, h *home.Home, p *projector.Package, current *corev1.Secret) ([]events.Generation, error) {
	known, _ := secret.Generations(current)
	var missing []projector.Generation
	for _, g := range p.Good {
		switch {
		case slices.ContainsFunc(known, g.Is):
		case g.Seq == p.Head.Seq:
			known = append(known, p.Content(g))
		default:
			missing = append(missing, g)
		}
	}
	replayed, err := replay(ctx, h, p.Key, missing)
	if err != nil {
		return nil, err
	}
	known = append(known, replayed...)
	all := make([]events.Generation, len(p.Good))
	for i, g := range p.Good {
		all[i] = known[slices.IndexFunc(known, g.Is)]
	}
	return all, nil
}

// replay returns the content of some good generations from the ledger, unsealed as far as the home can.
func replay(ctx context.Context, h *home.Home, key events.Key, wanted []projector.Generation) ([]events.Generation, error) {
	all, err := h.Generations(ctx, key, wanted...)
	for i := range all {
		all[i].Definition = h.Unseal(all[i].Definition)
	}
	return all, err
}

// Generations returns the content of some good generations, with their whole text. One
// that the home cannot unseal comes from the package secret, if that still has it.
func (t Tracker) Generations(ctx context.Context, wanted ...projector.Generation) ([]events.Generation, error) {
	all, err := replay(ctx, t.Home, t.Key, wanted)
	isSealed := func(g events.Generation) bool { return g.Definition.IsSealed() }
	if err != nil || !slices.ContainsFunc(all, isSealed) {
		return all, err
	}
	current, err := t.readSecret(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the package secret: %w", err)
	}
	stored, _ := secret.Generations(current)
	for i, g := range wanted {
		if j := slices.IndexFunc(stored, g.Is); j >= 0 && isSealed(all[i]) {
			all[i] = stored[j]
		}
	}
	return all, nil
}
