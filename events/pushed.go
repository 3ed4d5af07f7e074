package events

import (
	"slices"
)

// Pushed is what an air-gapped deploy has put on the cluster's servers under names
// that a later deploy can give to something else.
type Pushed struct {
	Images   []Image  `json:"images,omitempty"`
	Branches []Branch `json:"branches,omitempty"`
}

// Branch is a branch on the cluster's git server.
type Branch struct {
	// Repository is a path below the push user's.
	Repository string `json:"repository"`
	Ref
}

// SameName reports whether both are the same branch, at whichever commits.
func (b Branch) SameName(other Branch) bool {
	return b.Repository == other.Repository && b.Name == other.Name
}

// IsZero reports whether nothing is on record.
func (p Pushed) IsZero() bool { return len(p.Images)+len(p.Branches) == 0 }

// Equal reports whether both list the same, in the same order.
func (p Pushed) Equal(other Pushed) bool {
	return slices.Equal(p.Images, other.Images) && slices.Equal(p.Branches, other.Branches)
}

// Pushed returns what is on record as pushed for some components, each once and in the order of the deploy.
func (d Definition) Pushed(components ...string) (all Pushed) {
	for _, c := range d.Components {
		if slices.Contains(components, c.Name) {
			all.Images, all.Branches = appendNew(all.Images, c.Pushed.Images), appendNew(all.Branches, c.Pushed.Branches)
		}
	}
	return all
}

// Pushed returns what is on record as pushed for the generation's components, less the dropped ones.
func (g Generation) Pushed() Pushed {
	var names []string
	for _, c := range g.Components {
		if !c.Dropped {
			names = append(names, c.Name)
		}
	}
	return g.Definition.Pushed(names...)
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
