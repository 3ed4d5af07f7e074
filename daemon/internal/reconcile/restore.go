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

func restoreStep(moves events.Moves) events.Step {
	return events.Step{StepRef: events.StepRef{ID: string(events.StepRestore), Kind: events.StepRestore}, Moves: moves}
}

// RestoreFirst puts a step that makes some moves before all others of a rollback, so that its pods find the earlier images.
// It returns an error if that would change a component which the rollback leaves as it is.
func (p *Plan) RestoreFirst(now *projector.Package, moves events.Moves) error {
	if moves.IsZero() {
		return nil
	}
	touched := slices.Concat(p.Start.Deploys, p.Start.Removes, p.Definition.DroppedComponents)
	for _, c := range now.Components {
		if shared := movedOf(now.Definition.Component(c.Name).Pushed, moves); shared != "" && !slices.Contains(touched, c.Name) {
			return fmt.Errorf("%s would go back for component %s too; roll back both, or the whole package", shared, c.Name)
		}
	}
	p.Start.Steps = chain(slices.Insert(p.Start.Steps, 0, restoreStep(moves))...)
	return nil
}

// movedOf names one of the images or branches of a push that some moves take elsewhere, if there is one.
func movedOf(pushed events.Pushed, moves events.Moves) string {
	for _, move := range moves.Tags {
		if slices.ContainsFunc(pushed.Images, func(i events.Image) bool { return i.Name == move.Image && i.Digest != move.To }) {
			return move.Image
		}
	}
	for _, move := range moves.Branches {
		to := events.Branch{Repository: move.Repository, Ref: events.Ref{Name: move.Name, Hash: move.To}}
		if slices.ContainsFunc(pushed.Branches, func(b events.Branch) bool { return b.SameName(to) && b != to }) {
			return move.String()
		}
	}
	return ""
}

// undoPushes derives the step that puts back what a deploy has overwritten, if its policy undoes anything.
func undoPushes(op *projector.Operation, undoesCharts bool) []events.Step {
	whole := op.Policy.OnFailure == events.RollBack
	if !whole && !undoesCharts {
		return nil
	}
	var moved events.Moves
	for _, step := range op.Steps {
		if whole || step.Kind != events.StepRepository || !staysDeployed(op, step.Component) {
			moved = moved.Then(step.Moved)
		}
	}
	if moved.IsZero() {
		return nil
	}
	step := restoreStep(moved.Reversed())
	step.Cleanup = true
	return []events.Step{step}
}

// staysDeployed reports whether a component has releases, and all of them have been applied.
func staysDeployed(op *projector.Operation, component string) bool {
	hasRelease := func(done bool) bool {
		return first(op.Steps, func(s *projector.Step) bool {
			return s.Component == component && s.Kind == events.StepApply && s.Done() == done
		}) != nil
	}
	return hasRelease(true) && !hasRelease(false)
}

// TagsToRevert returns the moves that a revert makes, given what the deploy's steps have changed.
// A tag keeps its new image only if a release that stays upgraded names it, and none that goes back does.
func TagsToRevert(op *projector.Operation, moves []events.Move, changes map[string]events.Changes) []events.Move {
	var upgraded, reverted []string
	for _, step := range op.Steps {
		switch changed := changes[step.ID]; {
		case step.Kind != events.StepApply:
		case step.Done() && changed.After != nil:
			upgraded = append(upgraded, changed.After.Images...)
		case changed.Before != nil:
			reverted = append(reverted, changed.Before.Images...)
		}
	}
	return slices.DeleteFunc(slices.Clone(moves), func(move events.Move) bool {
		names := func(image string) bool { return shortName(image) == shortName(move.Image) }
		return slices.ContainsFunc(upgraded, names) && !slices.ContainsFunc(reverted, names)
	})
}

// shortName returns an image's last path element and tag, which are the same whether a chart names its origin or the cluster's registry.
func shortName(image string) string {
	name, tag, _ := strings.Cut(path.Base(image), ":")
	return name + ":" + cmp.Or(tag, "latest")
}

// NameMoves names the first few of the images and branches that move.
func NameMoves(moves events.Moves) []string {
	var names []string
	for _, move := range moves.Tags {
		names = append(names, move.Image)
	}
	for _, move := range moves.Branches {
		names = append(names, move.String())
	}
	return firstFew(slices.Compact(names))
}

// BranchMoves returns the moves that put some branches back at the commits of a generation. It is given where the
// server has them, in the same order, and the package's record of them, now and in its other generations.
//
// A branch goes back only from a commit that the package has put there, so nobody else's commit is lost.
// Another's push is no obstacle if no deploy has moved the branch since.
func BranchMoves(wanted, onServer, present, others []events.Branch) (moves []events.Move, err error) {
	for i, want := range wanted {
		switch found := onServer[i]; {
		case found == want:
		case found.Hash == "" || slices.Contains(present, found) || slices.Contains(others, found):
			moves = append(moves, events.Move{Repository: want.Repository, Name: want.Name, From: found.Hash, To: want.Hash})
		case slices.ContainsFunc(present, func(b events.Branch) bool { return b.SameName(want) && b != want }):
			return nil, fmt.Errorf("%s of the repository %s is at %.10s, which no deploy on record has pushed, and would lose that commit; set it to %.10s yourself",
				want.Name, want.Repository, found.Hash, want.Hash)
		}
	}
	return moves, nil
}
