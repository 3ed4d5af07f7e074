package zarfyaml

import (
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/spelling"
)

// Select returns the components to deploy, in order, as Zarf does
// unattended: the required and default ones, and those that the flag's globs
// match. A glob with a leading "-" excludes any component that is not required.
// Components for another operating system are never selected.
func (d *Definition) Select(flag string) ([]Component, error) {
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
	candidates := slices.DeleteFunc(slices.Clone(d.Components), func(c Component) bool { return !c.Only.allowsThisOS() })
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
		return nil, d.At("components").Errorf(
			"no component is selected; mark one \"required: true\", or choose with --components from the optional ones: %s",
			strings.Join(Names(candidates), ", "))
	}
	return slices.DeleteFunc(candidates, func(c Component) bool { return !selected[c.Name] }), nil
}

// matchComponents adds to matches the names that glob matches, at least one.
func (d *Definition) matchComponents(glob string, matches map[string]bool) error {
	at, found := diag.Position{File: d.File}, false
	for _, c := range d.Components {
		ok, err := path.Match(glob, c.Name)
		if err != nil {
			return at.Errorf("--components %q is not a valid glob; close each [ and escape with \\", glob)
		}
		if glob == c.Name && !c.Only.allowsThisOS() {
			return c.At("only").Errorf("component %q deploys from %s only; leave it out of --components", c.Name, c.Only.LocalOS)
		}
		if ok {
			matches[c.Name], found = true, true
		}
	}
	if !found {
		return at.Errorf("--components %q matches no component; %s", glob, spelling.Suggest(glob, Names(d.Components)))
	}
	return nil
}

// Names lists the names of components.
func Names(components []Component) []string {
	names := make([]string, len(components))
	for i, c := range components {
		names[i] = c.Name
	}
	return names
}

func (o Only) allowsThisOS() bool { return o.LocalOS == "" || o.LocalOS == runtime.GOOS }

// NeedsMirroring reports whether Zarf would push images or repositories into the cluster for c.
func (c Component) NeedsMirroring() bool { return len(c.Images)+len(c.ImageArchives)+len(c.Repos) > 0 }
