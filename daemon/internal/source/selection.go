package source

import (
	"path"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/spelling"
)

// selectComponents returns the names of the components to deploy, as Zarf does
// unattended: the required and default ones, and those that the flag's globs
// match. A glob with a leading "-" excludes any component that is not required.
// Components for another operating system are never selected.
func (d *definition) selectComponents(flag string) (map[string]bool, error) {
	included, excluded := map[string]bool{}, map[string]bool{}
	for entry := range strings.SplitSeq(strings.ToLower(flag), ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		glob, excludes := strings.CutPrefix(entry, "-")
		matches := included
		if excludes {
			matches = excluded
		}
		if err := d.matchComponents(glob, matches); err != nil {
			return nil, err
		}
	}

	selected := map[string]bool{}
	candidates := slices.DeleteFunc(slices.Clone(d.Components), func(c component) bool { return !c.Only.allowsThisOS() })
	for _, c := range candidates {
		if c.Group == "" && (c.Required || (c.Default || included[c.Name]) && !excluded[c.Name]) {
			selected[c.Name] = true
		}
	}
	for _, g := range groupsOf(candidates) {
		name, err := g.choose(included, excluded)
		if err != nil {
			return nil, err
		}
		selected[name] = true
	}
	if len(selected) == 0 {
		return nil, d.at("components").errorf(
			"no component is selected; mark one \"required: true\", or choose with --components from the optional ones: %s",
			strings.Join(namesOf(candidates), ", "))
	}
	return selected, nil
}

// matchComponents adds to matches the names that glob matches, at least one.
func (d *definition) matchComponents(glob string, matches map[string]bool) error {
	at, found := position{file: d.file}, false
	for _, c := range d.Components {
		ok, err := path.Match(glob, c.Name)
		if err != nil {
			return at.errorf("--components %q is not a valid glob; close each [ and escape with \\", glob)
		}
		if glob == c.Name && !c.Only.allowsThisOS() {
			return c.at("only").errorf("component %q deploys from %s only; leave it out of --components", c.Name, c.Only.LocalOS)
		}
		if ok {
			matches[c.Name], found = true, true
		}
	}
	if !found {
		return at.errorf("--components %q matches no component; %s", glob, spelling.Suggest(glob, namesOf(d.Components)))
	}
	return nil
}

func namesOf(components []component) []string {
	names := make([]string, len(components))
	for i, c := range components {
		names[i] = c.Name
	}
	return names
}
