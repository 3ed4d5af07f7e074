package history

import (
	"reflect"
	"strings"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// InheritedValues are those of a revision's values that another tool gave the release. Each
// record carries them on, so that a deploy from any home tells them from the package's own.
type InheritedValues struct {
	Values spec.Values `json:"values,omitempty"`
	// FromPackage is set if Zarf or another package gave them. As in Zarf, they then count only while none are given.
	FromPackage bool `json:"fromPackage,omitempty"`
}

// Beneath returns those that still count once some values are given. A key that is given is no longer inherited.
func (v InheritedValues) Beneath(given spec.Values) InheritedValues {
	v.Values = withoutKeys(v.Values, given)
	if len(v.Values) == 0 || v.FromPackage && len(given) > 0 {
		return InheritedValues{}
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

// InheritedBy returns the values of a revision that a package did not give it. labels is set if the package labels its objects.
func (h *History) InheritedBy(r *Revision, key events.Key, labels bool) InheritedValues {
	return inheritance{h, key, labels}.of(r)
}

// inheritance traces the values of a history's revisions to the tools that gave them.
type inheritance struct {
	history *History
	key     events.Key
	labels  bool
}

func (in inheritance) of(r *Revision) InheritedValues {
	fromPackage := strings.Contains(r.Manifest, manifest.PackageLabel+":")
	// A package that deploy has now may have been made by install.
	sameCommand := r.IsOf(in.key) && (!in.labels || fromPackage || r.Manifest == "")
	lost := r.Labels[labelInherits] != "" && len(r.Inherited.Values) == 0
	switch {
	case !r.IsOf(in.key) && !fromPackage:
		return InheritedValues{Values: changedFrom(r.Config, in.givenBefore(r))}
	case lost && sameCommand:
		return InheritedValues{Values: in.ofRewritten(r)}
	case lost:
		return InheritedValues{Values: r.Config}
	case sameCommand, fromPackage && len(r.Inherited.Values) > 0:
		return r.Inherited
	}
	return InheritedValues{Values: r.Config, FromPackage: fromPackage}
}

// givenBefore returns the values that the package itself gave the last of its revisions that was deployed before another.
func (in inheritance) givenBefore(r *Revision) spec.Values {
	own := in.history.Newest(func(earlier *Revision) bool {
		return earlier.Version < r.Version && earlier.IsOf(in.key) && earlier.Succeeded()
	})
	if own == nil {
		return nil
	}
	return withoutKeys(own.Config, in.of(own).Values)
}

// ofRewritten returns the inherited values of a revision whose record of them Helm has dropped. They are those
// that an upgrade has in common with what the revision that it replaced had to hand on. In doubt, they are all.
func (in inheritance) ofRewritten(r *Revision) spec.Values {
	replaced := in.history.Replaced(r)
	if replaced == nil || replaced.Version >= r.Version || strings.HasPrefix(r.Info.Description, "Rollback") {
		return r.Config
	}
	return withoutKeys(r.Config, changedFrom(r.Config, in.of(replaced).Values))
}
