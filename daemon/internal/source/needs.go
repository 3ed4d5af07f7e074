package source

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/spelling"
)

const needsKey = "x-needs"

// checkNeeds refuses unknown names and cycles. A component may need one that
// is only built for another flavor or architecture.
func (errs *errorList) checkNeeds(d *definition) {
	names, byName := namesOf(d.Components), map[string]component{}
	for _, c := range d.Components {
		byName[c.Name] = c
		for i, need := range c.Needs {
			if !slices.Contains(names, need) && !slices.Contains(d.declared, need) {
				errs.addf(c.atItem(needsKey, i), "component %q needs %q, which the package does not have; %s", c.Name, need, spelling.Suggest(need, names))
			}
		}
	}

	done := map[string]bool{}
	var visit func(path []string, c component)
	visit = func(path []string, c component) {
		if done[c.Name] {
			return
		}
		path = append(path, c.Name)
		for i, need := range c.Needs {
			if start := slices.Index(path, need); start >= 0 {
				errs.addf(c.atItem(needsKey, i), "%s makes a cycle: %s needs %s; take one of these needs out",
					needsKey, strings.Join(path[start:], " needs "), need)
			} else {
				visit(path, byName[need])
			}
		}
		done[c.Name] = true
	}
	for _, c := range d.Components {
		visit(nil, c)
	}
}

// warnOfOrder warns if the deploy will not follow the components' x-needs.
func (r *reader) warnOfOrder(chosen []component) {
	if r.opts.Parallel {
		if r.built() && len(chosen) > 1 && !slices.ContainsFunc(chosen, func(c component) bool { return len(c.Needs) > 0 }) {
			r.warnf(chosen[0].position, "Zarf leaves %s out of the packages that it builds, so no component waits for another under --parallel", needsKey)
		}
		return
	}
	names := namesOf(chosen)
	for index, c := range chosen {
		for i, need := range c.Needs {
			if slices.Index(names, need) > index {
				r.warnf(c.atItem(needsKey, i), "component %q needs %q, and without --parallel is deployed before it; swap the two", c.Name, need)
			}
		}
	}
}
