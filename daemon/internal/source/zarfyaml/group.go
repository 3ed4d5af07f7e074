package zarfyaml

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
)

// group is a set of components of which a deploy takes exactly one. It is never empty.
type group []Component

// groupsOf lists the groups among components, in the order of their first members.
func groupsOf(components []Component) []group {
	var groups []group
	index := map[string]int{}
	for _, c := range components {
		if i, ok := index[c.Group]; ok {
			groups[i] = append(groups[i], c)
		} else if c.Group != "" {
			index[c.Group] = len(groups)
			groups = append(groups, group{c})
		}
	}
	return groups
}

func (g group) filter(keep func(Component) bool) group {
	return slices.DeleteFunc(slices.Clone(g), func(c Component) bool { return !keep(c) })
}

func (g group) String() string { return strings.Join(Names(g), ", ") }

// choose returns the name of the member that --components includes, or else of the default one.
func (g group) choose(included, excluded map[string]bool) (string, error) {
	chosen := g.filter(func(c Component) bool { return included[c.Name] && !excluded[c.Name] })
	if len(chosen) == 0 {
		chosen = g.filter(func(c Component) bool { return c.Default && !excluded[c.Name] })
	}
	if len(chosen) != 1 {
		return "", g[0].At("group").Errorf("group %q needs exactly one component, and %d are selected; choose with --components from %s",
			g[0].Group, len(chosen), g)
	}
	return chosen[0].Name, nil
}

func checkGroups(errs *diag.Errors, components []Component) {
	for _, g := range groupsOf(components) {
		name := g[0].Group
		if len(g) == 1 {
			errs.Addf(g[0].At("group"), "group %q has only one component; add another, or remove the key", name)
		}
		if defaults := g.filter(func(c Component) bool { return c.Default }); len(defaults) > 1 {
			errs.Addf(defaults[1].At("default"), "group %q has more than one default; keep one of %s", name, defaults)
		}
		for _, c := range g.filter(func(c Component) bool { return c.Required }) {
			errs.Addf(c.At("required"), "component %q is both required and in a group; keep one of the two", c.Name)
		}
	}
}
