package airgap

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// This file is about the generations that Zarf or an earlier decklog made, which have no record of what they pushed.

// CompleteGeneration returns the event that adds to a package's present generation what its tags and
// branches stand for, before a deploy overwrites any. If the servers cannot be asked, there is none.
func (s Servers) CompleteGeneration(ctx context.Context, tracker clusterstate.Tracker, p *projector.Package, next events.Definition) ([]events.Payload, error) {
	airGapped := p.Definition.Connectivity == events.AirGapped && next.Connectivity == events.AirGapped
	incomplete := slices.ContainsFunc(p.Components, func(c events.Component) bool { return isUnrecorded(p.Definition.Component(c.Name)) })
	if !airGapped || !incomplete || p.Phase != events.PhaseReady || len(p.Good) == 0 {
		return nil, nil
	}
	newest, err := tracker.Generations(ctx, p.Good[len(p.Good)-1])
	if err != nil || newest[0].Definition.Digest != p.Definition.Digest {
		return nil, err
	}
	g := newest[0]
	g.Definition.Components = slices.Clone(g.Definition.Components)
	for i, c := range g.Definition.Components {
		if p.Component(c.Name) == nil || !isUnrecorded(c) {
			continue
		}
		if g.Definition.Components[i].Pushed, err = s.findPushed(ctx, push.ImageNames(c), next.Component(c.Name).Pushed.Branches); err != nil {
			s.Steps.Warn(fmt.Sprintf("a rollback to generation %d may be refused, as what it has pushed cannot be seen: %s", g.Number, err))
			return nil, nil
		}
	}
	// The package secret and other homes know a generation by its number and its time, and must take this one for new.
	g.Time = g.Time.Add(time.Nanosecond)
	return []events.Payload{events.GenerationsAdopted{Generations: []events.Generation{g}}}, nil
}

// findPushed returns those of some images and branches that the cluster's servers have, as they have them.
func (s Servers) findPushed(ctx context.Context, images []string, branches []events.Branch) (found events.Pushed, err error) {
	if len(images) > 0 {
		err = s.Steps.WithRegistry(ctx, s.Push, s.Retry, func(registry *push.Registry) (err error) {
			found.Images, err = registry.Resolve(ctx, images)
			return err
		})
	}
	if err == nil && len(branches) > 0 {
		found.Branches, err = s.resolveBranches(ctx, branches)
		found.Branches = slices.DeleteFunc(found.Branches, func(b events.Branch) bool { return b.Hash == "" })
	}
	return found, err
}

// refuseUnrecorded returns an error if some components of an earlier definition have no record
// of their pushes, and the present one is another build that may have overwritten any of those.
func refuseUnrecorded(present, earlier events.Definition, components []string) error {
	sameBuild := present.Digest != "" && present.Digest == earlier.Digest
	if present.Connectivity != events.AirGapped || sameBuild {
		return nil
	}
	var listed []string
	for _, c := range present.Components {
		listed = append(listed, push.MovableNames(c)...)
	}
	for _, c := range earlier.Components {
		if !slices.Contains(components, c.Name) || !isUnrecorded(c) {
			continue
		}
		for _, name := range push.MovableNames(c) {
			if slices.Contains(listed, name) {
				return fmt.Errorf("it has no record of what %s stood for, and a later deploy may have overwritten that; deploy that version again instead", name)
			}
		}
	}
	return nil
}

func isUnrecorded(c events.ComponentDefinition) bool {
	return c.Pushed.IsZero() && len(push.MovableNames(c)) > 0
}
