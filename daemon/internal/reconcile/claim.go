package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Claim is what another package needs the tags and branches on the cluster's servers to stand for.
type Claim struct {
	// Package is as a command names it, and Build is the digest of its archive.
	Package, Build string
	// Certain is what its components run on.
	Certain events.Pushed
	// Possible is what they may run on: the pushes of a deploy that got halfway, and names without a recorded digest or commit.
	Possible events.Pushed
}

// ClaimOf returns a package's claim, given its good generations. A failed deploy leaves its own digests
// in the definition, so for a component that it has not changed, those of the last good generation count.
func ClaimOf(p *projector.Package, good []events.Generation) Claim {
	claim := Claim{Package: nameInCommand(p.Key), Build: p.Definition.Digest}
	var last events.Generation
	if len(good) > 0 {
		last = good[len(good)-1]
	}
	for _, c := range p.Components {
		pushed, into := p.Definition.Component(c.Name).Pushed, &claim.Certain
		switch {
		case p.Phase != events.PhaseFailed:
		case isAsIn(last, c):
			pushed = last.Definition.Component(c.Name).Pushed
		case c.Status != events.StatusSucceeded || len(c.Charts) == 0:
			into = &claim.Possible
		}
		into.Images = append(into.Images, pushed.Images...)
		into.Branches = append(into.Branches, pushed.Branches...)
	}
	return claim
}

// isAsIn reports whether a component is as a generation has it: no later deploy has reached it, or one has failed there and left its charts as they were.
func isAsIn(g events.Generation, c events.Component) bool {
	then := (&projector.Package{Record: events.Record{Components: g.Components}}).Component(c.Name)
	if then == nil {
		return false
	}
	sameCharts := slices.EqualFunc(c.Charts, then.Charts, func(a, b events.Chart) bool { return a.Content() == b.Content() })
	return c.Generation <= g.Number || c.Status == events.StatusFailed && sameCharts
}

// RefuseClaimed returns an error if a rollback to some build would take a tag or a branch away from what another package may run on.
func RefuseClaimed(moves events.Moves, build string, others []Claim) error {
	for _, move := range slices.Concat(moves.Tags, moves.Branches) {
		if move.From == "" {
			continue
		}
		var users []string
		for _, other := range others {
			versions := slices.Concat(versionsIn(other.Certain, move), versionsIn(other.Possible, move))
			sameBuild := build != "" && other.Build == build
			if slices.Contains(versions, move.From) || slices.Contains(versions, "") && !sameBuild {
				users = append(users, "package "+other.Package)
			}
		}
		if len(users) > 0 {
			return fmt.Errorf("%s would go back for %s too; deploy the earlier archive to move it for all who use it, or a build of that version with a tag or branch of its own",
				nameOf(move), strings.Join(firstFew(users), ", "))
		}
	}
	return nil
}

// holderOf returns the package for which a failure policy does not make a move, or "". That is one which runs on
// what the name stands for now, unless the failed deploy has taken the name away from what another runs on.
func holderOf(move events.Move, others []Claim) string {
	runsOn := func(version string) int {
		return slices.IndexFunc(others, func(other Claim) bool { return slices.Contains(versionsIn(other.Certain, move), version) })
	}
	if i := runsOn(move.From); i >= 0 && runsOn(move.To) < 0 {
		return others[i].Package
	}
	return ""
}

// versionsIn returns the digests or commits that a record has for the name that moves. A branch without a name stands for all of its repository.
func versionsIn(pushed events.Pushed, move events.Move) (versions []string) {
	for _, image := range pushed.Images {
		if move.Image != "" && hasTag(image.Name, move) {
			versions = append(versions, image.Digest)
		}
	}
	for _, branch := range pushed.Branches {
		if branch.Repository == move.Repository && (branch.Name == move.Name || branch.Name == "") {
			versions = append(versions, branch.Hash)
		}
	}
	return versions
}

// hasTag reports whether an image has the tag that moves. Images whose names differ only in their hosts share the plain tag.
func hasTag(image string, move events.Move) bool {
	_, own, _ := strings.Cut(image, "/")
	_, moving, _ := strings.Cut(move.Image, "/")
	isPlain := strings.HasSuffix(moving, ":"+move.Name)
	return image == move.Image || isPlain && (own == moving || own == move.String())
}
