package helm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// labelInherits marks a record that has [inheritedValues]. Unlike those, it survives a write of Helm's.
const labelInherits = labelPrefix + "inherits"

// inheritedValues are those of a revision's values that another tool gave the release. Each
// record carries them on, so that a deploy from any home tells them from the package's own.
type inheritedValues struct {
	Values spec.Values `json:"values,omitempty"`
	// FromPackage is set if Zarf or another package gave them. As in Zarf, they then count only while none are given.
	FromPackage bool `json:"fromPackage,omitempty"`
}

// beneath returns those that still count once some values are given. A key that is given is no longer inherited.
func (v inheritedValues) beneath(given spec.Values) inheritedValues {
	v.Values = withoutKeys(v.Values, given)
	if len(v.Values) == 0 || v.FromPackage && len(given) > 0 {
		return inheritedValues{}
	}
	return v
}

// withoutKeys returns the values that [scope.Merge] would not override with some others.
func withoutKeys(values, others spec.Values) spec.Values {
	left := spec.Values{}
	for key, value := range values {
		other, overridden := others[key]
		inner, wasMap := value.(spec.Values)
		innerOthers, isMap := other.(spec.Values)
		if wasMap && isMap {
			inner = withoutKeys(inner, innerOthers)
			value, overridden = inner, len(inner) == 0
		}
		if !overridden {
			left[key] = value
		}
	}
	return left
}

// isOwn reports whether decklog wrote a revision for this package.
func (c *Client) isOwn(rel *release.Release) bool {
	return author(rel.Labels, rel.Version) != "" && rel.Labels[labelPackage] == c.packageLabel()
}

// inheritedBy returns the values of a revision that the package did not give it.
func (r *revision) inheritedBy(rel *release.Release) inheritedValues {
	recorded := r.before.extras[rel.Version].Inherited
	fromPackage := strings.Contains(rel.Manifest, packageLabel+":")
	// A package that deploy has now may have been made by install.
	sameCommand := r.Style.Plain != nil || fromPackage || rel.Manifest == ""
	switch {
	case rel.Labels[labelInherits] != "" && len(recorded.Values) == 0:
		return inheritedValues{Values: rel.Config} // Helm has rewritten the record, so any of them may be inherited
	case r.isOwn(rel) && sameCommand:
		return recorded
	case fromPackage && len(recorded.Values) > 0:
		return recorded
	}
	return inheritedValues{Values: rel.Config, FromPackage: fromPackage}
}

// inherit returns the values for the new revision: those that are given, over those that another tool gave the release.
func (r *revision) inherit(given spec.Values) spec.Values {
	plain := r.Style.Plain
	if !r.installation.upgrades() || r.Style.ResetValues || plain != nil && plain.ResetValues {
		return given
	}
	last := cmp.Or(r.before.deployed(), r.before.latest())
	r.inherited = r.inheritedBy(last).beneath(given)
	// Given no values at all, Helm reuses all of the last revision's.
	if len(r.inherited.Values) == 0 || plain != nil && len(given) == 0 {
		return given
	}
	if len(r.before.extras[last.Version].Inherited.Values) == 0 {
		r.Warn(fmt.Sprintf("release %s keeps the values that another tool gave it (%s); --reset-values forgets them",
			r.Step.Release, strings.Join(slices.Sorted(maps.Keys(r.inherited.Values)), ", ")))
	}
	return scope.Merge(r.inherited.Values, given)
}
