package helm

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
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

// changedFrom returns the values that some others lack, or have differently.
func changedFrom(values, others spec.Values) spec.Values {
	changed := spec.Values{}
	for key, value := range values {
		other, found := others[key]
		if found && reflect.DeepEqual(value, other) {
			continue
		}
		inner, isMap := value.(spec.Values)
		if innerOthers, wasMap := other.(spec.Values); isMap && wasMap {
			if inner = changedFrom(inner, innerOthers); len(inner) == 0 {
				continue
			}
			value = inner
		}
		changed[key] = value
	}
	return changed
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
	lost := rel.Labels[labelInherits] != "" && len(recorded.Values) == 0
	switch {
	case !r.isOwn(rel) && !fromPackage:
		return inheritedValues{Values: changedFrom(rel.Config, r.givenBefore(rel))}
	case lost && r.isOwn(rel) && sameCommand:
		return inheritedValues{Values: r.inheritedByRewritten(rel)}
	case lost:
		return inheritedValues{Values: rel.Config}
	case r.isOwn(rel) && sameCommand, fromPackage && len(recorded.Values) > 0:
		return recorded
	}
	return inheritedValues{Values: rel.Config, FromPackage: fromPackage}
}

// givenBefore returns the values that the package itself gave the last of its revisions that was deployed before another.
func (r *revision) givenBefore(rel *release.Release) spec.Values {
	own := r.before.newest(func(earlier *release.Release) bool {
		status := earlier.Info.Status
		return earlier.Version < rel.Version && r.isOwn(earlier) && (status == release.StatusSuperseded || status == release.StatusDeployed)
	})
	if own == nil {
		return nil
	}
	return withoutKeys(own.Config, r.inheritedBy(own).Values)
}

// inheritedByRewritten returns the inherited values of a revision whose record of them Helm has dropped. They are
// those that an upgrade has in common with what the revision that it replaced had to hand on. In doubt, they are all.
func (r *revision) inheritedByRewritten(rel *release.Release) spec.Values {
	number, _ := strconv.Atoi(rel.Labels[labelReplaces])
	replaced := r.before.numbered(number)
	if replaced == nil || number >= rel.Version || strings.HasPrefix(rel.Info.Description, "Rollback") {
		return rel.Config
	}
	return withoutKeys(rel.Config, changedFrom(rel.Config, r.inheritedBy(replaced).Values))
}

// inherit returns the values for the new revision: those that are given, over those that another tool gave the release.
func (r *revision) inherit(given spec.Values) spec.Values {
	plain := r.Style.Plain
	if !r.installation.upgrades() || r.Style.ResetValues || plain != nil && plain.ResetValues {
		return given
	}
	if r.before.deployed() == nil && len(given) > 0 {
		return given // values that never worked may be why it failed
	}
	last := cmp.Or(r.before.deployed(), r.before.latest())
	r.inherited = r.inheritedBy(last).beneath(given)
	if len(r.inherited.Values) == 0 {
		return given
	}
	r.Warn(fmt.Sprintf("release %s keeps the values that another tool gave it (%s); --reset-values forgets them",
		r.Step.Release, strings.Join(slices.Sorted(maps.Keys(r.inherited.Values)), ", ")))
	if plain != nil && len(given) == 0 {
		return given // Helm then reuses all of the last revision's
	}
	return scope.Merge(r.inherited.Values, given)
}
