package merge

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// IgnoreAnnotation is "true" for a whole object, or lists paths with commas between them. Others may change what it names.
const IgnoreAnnotation = "decklog.dev/ignore-drift"

// Scaling says whether an autoscaler decides an object's replicas.
type Scaling int

const (
	// NotScaled is for an object that has no autoscaler.
	NotScaled Scaling = iota
	// Scaled is for one that has, or gets one with the write.
	Scaled
	// ScaledToZero is the same, for an autoscaler that also stops and starts its object, as KEDA does.
	ScaledToZero
	// ScaledUntilNow is for one whose autoscaler goes with the write.
	ScaledUntilNow
	// ScalingUnknown is the answer of one who may not see autoscalers.
	ScalingUnknown
)

// autoscalerManager is the field manager under which a HorizontalPodAutoscaler scales.
const autoscalerManager = "kube-controller-manager"

var (
	replicasPath = compare.Path{{Name: "spec"}, {Name: "replicas"}}
	typePath     = compare.Path{{Name: "spec"}, {Name: "type"}}
	ignorePath   = annotationPath(IgnoreAnnotation)
)

// controlledPaths holds, by kind, the fields to which charts give a first value that controllers then change or add to.
var controlledPaths = map[string][]string{
	"ValidatingWebhookConfiguration": {"webhooks[*].failurePolicy", "webhooks[*].namespaceSelector"},
	"MutatingWebhookConfiguration":   {"webhooks[*].failurePolicy", "webhooks[*].namespaceSelector"},
	"Service":                        {"spec.selector"},
	"ServiceAccount":                 {"imagePullSecrets"},
}

// Ignores reports whether an object's annotation leaves all of it to others.
func Ignores(obj *unstructured.Unstructured) bool { return slices.Contains(ignoredPaths(obj), "*") }

func ignoredPaths(obj *unstructured.Unstructured) (patterns []string) {
	list, _, _ := unstructured.NestedString(obj.Object, "metadata", "annotations", IgnoreAnnotation)
	for pattern := range strings.SplitSeq(list, ",") {
		switch pattern = strings.TrimSpace(pattern); pattern {
		case "", "false":
		case "true":
			patterns = append(patterns, "*")
		default:
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// keptValues returns the live values, of those that a write would change, that stay as they are.
func (p *Plan) keptValues(changes []compare.Difference) (kept []compare.Difference) {
	for _, d := range changes {
		switch {
		case !p.has(p.request.Want, d.Path):
		case p.keeps(d), p.keepsRotated(d):
			kept = append(kept, p.asLive(d.Path))
		case d.Before == nil && len(ignoredPaths(p.request.Live)) > 0: // somebody may have removed all that a part held
			kept = append(kept, p.keptValues(p.partsOf(d))...)
		}
	}
	return kept
}

// keeps reports whether a field that the chart sets keeps its live value. It adds a note where the user would expect the chart's.
func (p *Plan) keeps(d compare.Difference) bool {
	switch {
	case p.shrinksClaim(d):
		p.Notes = append(p.Notes, fmt.Sprintf("%s stays at %v and does not go back to %v, since a claim cannot shrink", d.Path, d.Before, d.After))
		return true
	case p.isReplicas(d.Path) && p.leavesReplicas(d):
		return true
	case !p.isIgnored(d.Path):
		return p.isFilledIn(d.Path)
	case p.isUnchanged(d.Path):
		return true
	case p.isEdited(d.Path):
		editor := p.editors.Last(d.Path).Manager
		p.Notes = append(p.Notes, fmt.Sprintf("%s keeps the value that %s gave it and not the chart's new one, since %s names it", d.Path, editor, IgnoreAnnotation))
		return true
	}
	return false
}

// keptAdditions returns what others may add to an atomic value, which a write would replace whole. Once the chart
// has changed such a value it is the only owner, so a controller's entry is then known only by not being the chart's.
func (p *Plan) keptAdditions() (kept []compare.Difference) {
	mayHaveAny := p.editors.Any() || controlledPaths[p.Want.GetKind()] != nil || len(ignoredPaths(p.request.Live)) > 0
	if !mayHaveAny || len(p.request.Applied) == 0 {
		return nil
	}
	for _, d := range p.extras() {
		parent := d.Path.Parent()
		if len(parent) == 0 || !p.has(p.request.Want, parent) {
			continue
		}
		editor := p.editors.Last(d.Path)
		isFilledIn := editor.Manager != "" && isBlank(p.at(p.request.Want, parent)) && p.isUnchanged(parent)
		isOthers := p.isIgnored(d.Path) || !editor.IsPerson() && (isFilledIn || p.isControlled(d.Path))
		if isOthers && p.editors.isAtomicEntry(d.Path) {
			kept = append(kept, p.asLive(d.Path))
		}
	}
	return kept
}

// shrinksClaim reports whether a change asks for less storage than a claim, or a StatefulSet's template for claims, has.
func (p *Plan) shrinksClaim(d compare.Difference) bool {
	if d.Path.Last().Name != "storage" || !d.Path.Under("spec.resources.requests", "spec.volumeClaimTemplates") || !p.is("PersistentVolumeClaim", "StatefulSet") {
		return false
	}
	live, liveErr := resource.ParseQuantity(fmt.Sprint(d.Before))
	wanted, wantedErr := resource.ParseQuantity(fmt.Sprint(d.After))
	return liveErr == nil && wantedErr == nil && wanted.Cmp(live) < 0
}

// noteHeadless says so if the chart no longer wants a Service to be headless. The server takes such a write, and ignores that part.
func (p *Plan) noteHeadless(changes []compare.Difference) {
	wantsAddress := func(d compare.Difference) bool {
		return d.Before == corev1.ClusterIPNone && isBlank(d.After) && d.Path.Under("spec.clusterIP")
	}
	if p.is("Service") && slices.ContainsFunc(changes, wantsAddress) && p.at(p.Want, typePath) != string(corev1.ServiceTypeExternalName) {
		p.Notes = append(p.Notes, "it stays headless, since spec.clusterIP cannot change; delete the Service and deploy again to give it an address")
	}
}

// isReplicas reports whether a field holds the object's replicas. A custom resource may have them anywhere, which shows once it is scaled.
func (p *Plan) isReplicas(path compare.Path) bool {
	return slices.Equal(path, replicasPath) ||
		!p.isBuiltIn() && p.editors.Any() && slices.ContainsFunc(p.editors.of(path), func(owner compare.Owner) bool { return owner.Subresource == "scale" })
}

// leavesReplicas reports whether an autoscaler's replicas stay although the chart has a number. It goes by the values, since a
// scale does not always leave an owner. A chart can still stop its workload, which also stops the autoscaler.
func (p *Plan) leavesReplicas(d compare.Difference) bool {
	wasScaled := p.isUnchanged(d.Path) || !p.isAsApplied(d.Path) && d.After != int64(0)
	return d.Before != nil && wasScaled && p.isScaled(d.Path)
}

// keptReplicas returns the live replicas if the chart has left them to an autoscaler and still owns
// them, so that the write would take the workload down to one pod. That lasts until the autoscaler first scales.
func (p *Plan) keptReplicas() []compare.Difference {
	replicas, _ := p.at(p.request.Live, replicasPath).(int64)
	if replicas <= 1 || p.has(p.request.Want, replicasPath) {
		return nil
	}
	wouldGo := p.has(p.Droppable, replicasPath) || p.request.ServerSide && p.editors.isChartsAlone(replicasPath)
	if !wouldGo || !p.isScaled(replicasPath) {
		return nil
	}
	return []compare.Difference{p.asLive(replicasPath)}
}

// isScaled reports whether the live replicas are an autoscaler's. Most autoscalers never choose none, and do not start an object that has none.
func (p *Plan) isScaled(path compare.Path) bool {
	return p.scaling() == ScaledToZero || p.scaling() == Scaled && p.at(p.request.Live, path) != int64(0)
}

// findScaling never answers [ScalingUnknown], but goes by who has set the replicas.
func (p *Plan) findScaling() Scaling {
	if p.request.Scaling == nil {
		return NotScaled
	}
	switch scaling := p.request.Scaling(); {
	case scaling != ScalingUnknown:
		return scaling
	case p.editors.Last(replicasPath).Manager == autoscalerManager:
		return Scaled
	}
	return NotScaled
}

// isIgnored reports whether the annotation names a field: the chart's, or one that somebody has put on the live object.
func (p *Plan) isIgnored(path compare.Path) bool {
	if len(p.request.Applied) == 0 {
		return false
	}
	return path.Under(ignoredPaths(p.request.Want)...) || path.Under(ignoredPaths(p.request.Live)...) && !p.isAsApplied(ignorePath)
}

// isFilledIn reports whether a controller has filled in a field for which the chart has only a placeholder.
func (p *Plan) isFilledIn(path compare.Path) bool {
	isPlaceholder := isBlank(p.at(p.request.Want, path))
	if isPlaceholder && p.isInjected(path) {
		return p.isUnchanged(path) || p.isEdited(path)
	}
	if !isPlaceholder && !p.isControlled(path) || p.is("ClusterRole") { // a role that gathers no rules has just the chart's
		return false
	}
	return p.isUnchanged(path) && p.isEdited(path) && !p.editors.Last(path).IsPerson()
}

// isInjected reports whether a field is there for others to fill, whoever does it. A hook's Job may well use kubectl.
func (p *Plan) isInjected(path compare.Path) bool {
	return path.Last().Name == "caBundle" || path[0].Name == "rules" && IsAggregatedRole(p.Want)
}

// IsAggregatedRole reports whether an object is a ClusterRole whose rules are gathered from others.
func IsAggregatedRole(obj *unstructured.Unstructured) bool {
	return obj != nil && obj.GetKind() == "ClusterRole" && obj.Object["aggregationRule"] != nil
}

func (p *Plan) isControlled(path compare.Path) bool {
	return p.isInjected(path) || p.isBuiltIn() && path.Under(controlledPaths[p.Want.GetKind()]...)
}

// wasOthers reports whether the earlier writes left a field to its editor, so that the edit was no drift.
func (p *Plan) wasOthers(path compare.Path) bool {
	editor, applied := p.editors.Last(path), p.at(p.Droppable, path)
	switch {
	case path.Under(ignoredPaths(p.request.Live)...), path.Under(ignoredPaths(p.request.Want)...):
		return true
	case p.isReplicas(path):
		return applied == nil || editor.Manager == autoscalerManager || p.scaling() != NotScaled
	case isBlank(applied) && p.isInjected(path):
		return true
	}
	return !editor.IsPerson() && (applied != nil && isBlank(applied) || p.isControlled(path))
}
