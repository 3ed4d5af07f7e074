package reconcile

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// withPushed returns a package's definition, with what its components have on the cluster's servers after a deploy.
// One that is not selected keeps what is on record, unless the deploy overwrites that for another.
func withPushed(p *projector.Package, pkg *spec.Package) events.Definition {
	definition := pkg.Definition
	definition.Components = slices.Clone(definition.Components)
	pushing, selected := map[string]events.Pushed{}, []string{}
	for _, c := range pkg.Components {
		if c.Selected {
			selected = append(selected, c.Name)
		}
		if c.Selected && definition.Connectivity == events.AirGapped {
			pushing[c.Name] = pushedFor(c)
			if pkg.Built != nil && pkg.Built.Base != "" {
				pushing[c.Name] = withBase(pushing[c.Name], p.Definition.Component(c.Name).Pushed)
			}
		}
	}
	for i, c := range definition.Components {
		definition.Components[i].Pushed = pushing[c.Name]
	}
	overwriting := definition.Pushed(selected...)
	for i, c := range definition.Components {
		if !slices.Contains(selected, c.Name) {
			definition.Components[i].Pushed = overwritten(p.Definition.Component(c.Name).Pushed, overwriting)
		}
	}
	return definition
}

// pushedFor leaves out a repository's tags, which no deploy moves.
func pushedFor(c spec.Component) (pushed events.Pushed) {
	for _, image := range c.Images {
		pushed.Images = append(pushed.Images, image.OnRecord())
	}
	for _, repository := range c.Repositories {
		for _, ref := range repository.Refs {
			if strings.HasPrefix(ref.Name, "refs/heads/") {
				pushed.Branches = append(pushed.Branches, events.Branch{Repository: repository.Path, Ref: ref})
			}
		}
	}
	return pushed
}

// withBase adds to a differential package's images those that it takes from its base, and so does not list.
func withBase(own, base events.Pushed) events.Pushed {
	for _, image := range base.Images {
		if !slices.ContainsFunc(own.Images, func(other events.Image) bool { return other.Name == image.Name }) {
			own.Images = append(own.Images, image)
		}
	}
	return own
}

// overwritten returns what is left of one push after another.
func overwritten(earlier, later events.Pushed) (left events.Pushed) {
	for _, image := range earlier.Images {
		if i := slices.IndexFunc(later.Images, func(other events.Image) bool { return other.Name == image.Name }); i >= 0 {
			image = later.Images[i]
		}
		left.Images = append(left.Images, image)
	}
	for _, branch := range earlier.Branches {
		if i := slices.IndexFunc(later.Branches, branch.SameName); i >= 0 {
			branch = later.Branches[i]
		}
		left.Branches = append(left.Branches, branch)
	}
	return left
}
