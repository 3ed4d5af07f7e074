package zarfyaml

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/spelling"
)

const needsKey = "x-needs"

// checkNeeds refuses unknown names and cycles. A component may need one that
// is only built for another flavor or architecture.
func checkNeeds(errs *diag.Errors, d *Definition) {
	names, byName := Names(d.Components), map[string]Component{}
	known := sets.New(names...).Insert(d.Declared...)
	for _, c := range d.Components {
		byName[c.Name] = c
		for i, need := range c.Needs {
			if !known.Has(need) {
				errs.Addf(c.AtItem(needsKey, i), "component %q needs %q, which the package does not have; %s", c.Name, need, spelling.Suggest(need, names))
			}
		}
	}

	done := map[string]bool{}
	var visit func(path []string, c Component)
	visit = func(path []string, c Component) {
		if done[c.Name] {
			return
		}
		path = append(path, c.Name)
		for i, need := range c.Needs {
			if start := slices.Index(path, need); start >= 0 {
				errs.Addf(c.AtItem(needsKey, i), "%s makes a cycle: %s needs %s; take one of these needs out",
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

// WarnOfOrder warns of each component that needs a later one, for a deploy that takes them in their order.
func WarnOfOrder(selected []Component, warnings *diag.Warnings) {
	later := sets.New(Names(selected)...)
	for _, c := range selected {
		later.Delete(c.Name)
		for i, need := range c.Needs {
			if later.Has(need) {
				warnings.Addf(c.AtItem(needsKey, i), "component %q needs %q, and without --parallel is deployed before it; swap the two", c.Name, need)
			}
		}
	}
}

// WarnOfLostNeeds warns that the components of a built package, deployed in parallel, do not wait for each other.
func WarnOfLostNeeds(selected []Component, warnings *diag.Warnings) {
	if len(selected) > 1 && !slices.ContainsFunc(selected, func(c Component) bool { return len(c.Needs) > 0 }) {
		warnings.Addf(selected[0].Position, "Zarf leaves %s out of the packages that it builds, so no component waits for another under --parallel", needsKey)
	}
}
