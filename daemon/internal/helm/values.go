package helm

import (
	"cmp"
	"context"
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
	r.forgotten = ""
	if !r.installation.upgrades() || r.Style.ResetValues || plain != nil && plain.ResetValues {
		return given
	}
	last := cmp.Or(r.before.deployed(), r.before.latest())
	r.inherited = r.inheritedBy(last).beneath(given)
	if len(r.inherited.Values) == 0 {
		return given
	}
	keys := strings.Join(slices.Sorted(maps.Keys(r.inherited.Values)), ", ")
	if len(given) > 0 && !r.hasWorked() { // its values may be why it failed
		r.inherited, r.forgotten = inheritedValues{}, keys
		r.Warn(fmt.Sprintf("release %s has never worked, and does not keep the values that another tool gave it (%s)", r.Step.Release, keys))
		return given
	}
	r.Warn(fmt.Sprintf("release %s keeps the values that another tool gave it (%s); --reset-values forgets them", r.Step.Release, keys))
	if plain != nil && len(given) == 0 {
		return given // Helm then reuses all of the last revision's
	}
	return scope.Merge(r.inherited.Values, given)
}

// hasWorked reports whether a revision of the release has been deployed, or the newest has only outlasted a wait and is ready by now.
func (r *revision) hasWorked() bool {
	if r.before.deployed() != nil {
		return true
	}
	if slices.ContainsFunc(r.before.latest().Hooks, func(hook *release.Hook) bool { return hook.LastRun.Phase == release.HookPhaseFailed }) {
		return false
	}
	ctx, cancel := context.WithTimeout(r.ctx, lookTimeout)
	defer cancel()
	unhealthy, err := r.Unhealthy(ctx, r.Step.Release)
	return err != nil || len(unhealthy) == 0 // in doubt, its values stay
}

// checkForgotten refuses a revision that goes without the values of a release that has never worked, and also without some of its storage.
func (r *revision) checkForgotten() error {
	if r.forgotten == "" {
		return nil
	}
	kept := storageOf(documents(r.next))
	lost := slices.DeleteFunc(storageOf(documents(r.before.latest())), func(name string) bool { return slices.Contains(kept, name) })
	if len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("release %s has never worked, so it would not keep the values that another tool gave it (%s), and would no longer have %s; "+
		"give the values that it needs, or pass --reset-values", r.Step.Release, r.forgotten, strings.Join(lost, ", "))
}

// storageOf names the claims and volumes that some objects are, make or mount.
func storageOf(objects []document) (names []string) {
	for _, d := range objects {
		if isStore(nameOf(d.Unstructured)) {
			names = append(names, d.GetKind()+" "+d.GetName())
		}
		for _, template := range claimTemplates(d.Unstructured) {
			names = append(names, fmt.Sprintf("the claims %s-%s-*", template, d.GetName()))
		}
		for _, pod := range podPlaces(d.Unstructured) {
			volumes, _ := child(pod, "spec")["volumes"].([]any)
			for _, entry := range volumes {
				volume, _ := entry.(fields)
				if claim, ok := child(volume, "persistentVolumeClaim")["claimName"].(string); ok {
					names = append(names, claimKind+" "+claim)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
