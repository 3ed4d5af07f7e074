package reconcile

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// undoPushes derives the step that puts back what a deploy has overwritten. [PutBack] says which of its moves are made.
func undoPushes(op *projector.Operation) []events.Step {
	if op.Policy.OnFailure != events.RollBack && op.Policy.OnFailure != events.Revert {
		return nil
	}
	var moved events.Moves
	for _, step := range op.Steps {
		moved = moved.Then(step.Moved)
	}
	if moved.IsZero() {
		return nil
	}
	step := restoreStep(moved.Reversed())
	step.Cleanup = true
	return []events.Step{step}
}

// PutBack returns those of some moves that a failed deploy's policy makes, and says why each other name stays.
// It is given what the deploy's steps have changed in their releases, by step, and the claims of the other packages.
func PutBack(p *projector.Package, moves events.Moves, changes map[string]events.Changes, others []Claim) (due events.Moves, kept []string) {
	stays := func(move events.Move) bool {
		user := ""
		if other := holderOf(move, others); other != "" {
			user = "package " + other
		} else if p.Operation.Policy.OnFailure == events.Revert {
			if component := upgradedUser(p, move, changes); component != "" {
				user = "component " + component
			}
		}
		if user != "" {
			kept = append(kept, fmt.Sprintf("%s stays at the new version, which %s uses", nameOf(move), user))
		}
		return user != ""
	}
	due.Tags = slices.DeleteFunc(slices.Clone(moves.Tags), stays)
	due.Branches = slices.DeleteFunc(slices.Clone(moves.Branches), stays)
	return due, slices.Compact(kept)
}

// upgradedUser returns the component for which a revert leaves a tag or a branch at the new version, or "" if it goes back.
// One that has succeeded keeps what it uses. Any other keeps that only if nothing that is left at the earlier version needs it too.
func upgradedUser(p *projector.Package, move events.Move, changes map[string]events.Changes) string {
	var succeeded, supplier, partial string
	var neededBehind, borrowedBehind, releaseBehind bool
	for _, c := range p.Definition.Components {
		got, listed := progressOf(p.Operation, c.Name, changes), len(versionsIn(c.Pushed, move)) > 0
		releaseBehind = releaseBehind || got.releaseBehind
		if namesImage(got.earlierImages, move) {
			neededBehind = true
			borrowedBehind = borrowedBehind || !listed
		}
		switch named := namesImage(got.newImages, move); {
		case got.succeeded && named:
			return c.Name
		case named:
			partial = c.Name
		case !listed:
		case got.succeeded && got.onlyPushes:
			supplier = c.Name
		case got.succeeded:
			succeeded = c.Name
		case got.upgraded && !got.releaseBehind:
			partial = c.Name
		default:
			neededBehind = true
		}
	}
	switch {
	case succeeded != "" && !borrowedBehind: // otherwise it lists the image for another component's chart
		return succeeded
	case neededBehind:
		return ""
	case releaseBehind: // what a supplier has pushed may be for that release
		return partial
	}
	return cmp.Or(partial, supplier)
}

// progress is how far a failed deploy has come with one component.
type progress struct {
	// succeeded is set if all its steps are done, and onlyPushes if it runs and installs nothing itself.
	succeeded, onlyPushes bool
	// upgraded is set if one of its releases has a new revision that stays, and releaseBehind if one has failed or was not reached.
	upgraded, releaseBehind bool
	// newImages are named by the releases that were applied, and earlierImages by what the failed ones had before.
	newImages, earlierImages []string
}

func progressOf(op *projector.Operation, component string, changes map[string]events.Changes) progress {
	got := progress{succeeded: slices.Contains(op.Deploys, component), onlyPushes: true}
	for _, step := range op.Steps {
		if step.Component != component || step.Cleanup {
			continue
		}
		got.succeeded = got.succeeded && step.Done()
		got.onlyPushes = got.onlyPushes && (step.Kind == events.StepImages || step.Kind == events.StepRepository)
		switch changed := changes[step.ID]; {
		case step.Kind != events.StepApply:
		case step.Done():
			got.upgraded = got.upgraded || step.Last.Outcome == events.Succeeded
			got.newImages = append(got.newImages, imagesIn(changed.After)...)
		default:
			got.releaseBehind = true
			got.earlierImages = append(got.earlierImages, imagesIn(changed.Before)...)
		}
	}
	return got
}

func imagesIn(content *events.Content) []string {
	if content == nil {
		return nil
	}
	return content.Images
}

// namesImage reports whether one of a release's images is the one whose tag moves.
func namesImage(images []string, move events.Move) bool {
	return move.Image != "" && slices.ContainsFunc(images, func(image string) bool { return shortName(image) == shortName(move.Image) })
}

// shortName returns an image's last path element and tag, which are the same whether a chart names its origin or the cluster's registry.
func shortName(image string) string {
	name, tag, _ := strings.Cut(path.Base(image), ":")
	return name + ":" + cmp.Or(tag, "latest")
}
