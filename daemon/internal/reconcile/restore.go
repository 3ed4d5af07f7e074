package reconcile

import (
	"cmp"
	"fmt"
	"slices"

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
	for _, move := range slices.Concat(moves.Tags, moves.Branches) {
		if slices.ContainsFunc(versionsIn(pushed, move), func(version string) bool { return version != move.To }) {
			return nameOf(move)
		}
	}
	return ""
}

// nameOf names the image or the branch that moves.
func nameOf(move events.Move) string { return cmp.Or(move.Image, move.String()) }

// NameMoves names the first few of the images and branches that move.
func NameMoves(moves events.Moves) []string {
	var names []string
	for _, move := range slices.Concat(moves.Tags, moves.Branches) {
		names = append(names, nameOf(move))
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
