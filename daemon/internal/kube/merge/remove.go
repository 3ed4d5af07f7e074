package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// weighDropped returns those of the fields that the chart has dropped which stay, because others have made them their own.
// It asks for a patch if any of the rest is not the chart's alone, as after an adoption, since an apply would leave that.
func (p *Plan) weighDropped(changes []compare.Difference) (staying []compare.Difference) {
	for _, d := range changes {
		if d.After != nil || p.has(p.Want, d.Path) || !p.has(p.Droppable, d.Path) {
			continue
		}
		parts := p.partsOf(d)
		switch {
		case len(parts) > 0:
			staying = append(staying, p.weighDropped(parts)...)
			p.NeedsPatch = p.NeedsPatch || p.editors.isShared(d.Path) // an apply would leave it empty
		case p.staysWhenDropped(d.Path):
			staying = append(staying, compare.Difference{Path: d.Path})
		case !p.editors.isChartsAlone(d.Path):
			p.NeedsPatch = true
		}
	}
	return staying
}

func (p *Plan) staysWhenDropped(path compare.Path) bool {
	switch {
	case p.editors.isAppliedByController(path):
		return true
	case path.Last().InList, p.isAsApplied(path), p.editors.isChartsAlone(path): // a scale may leave no owner at all
		return false
	case p.editors.Last(path).Manager == "" && p.editors.isShared(path): // it is a default of an object that kubectl has made
		return false
	}
	// The client's side overwrites drift. A field that an earlier write has dropped already is whoever's has set it since.
	newest := p.request.Applied[len(p.request.Applied)-1]
	return p.request.ServerSide || p.wasOthers(path) || !p.has(newest, path)
}

// alternatives holds, by the name of a map or a list of maps, the fields of which the server takes only one.
var alternatives = map[string][]string{
	"env":            {"value", "valueFrom"},
	"valueFrom":      {"fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"},
	"livenessProbe":  handlers,
	"readinessProbe": handlers,
	"startupProbe":   handlers,
	"postStart":      handlers,
	"preStop":        handlers,
	"volumeMounts":   {"subPath", "subPathExpr"},
	"clientConfig":   {"url", "service"},
	"defaultBackend": {"service", "resource"},
	"spec":           {"minAvailable", "maxUnavailable"},
}

var handlers = []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"}

// goesWithType holds, by the name of a map, the field that only one of its types may have.
var goesWithType = map[string]string{
	"strategy":        "rollingUpdate",
	"updateStrategy":  "rollingUpdate",
	"seccompProfile":  "localhostProfile",
	"appArmorProfile": "localhostProfile",
}

// mergeKeys are the fields by which the server matches the items of lists that [compare] matches by name.
var mergeKeys = []string{"port", "containerPort", "protocol", "mountPath"}

// displaced returns the removal of each live field that cannot stay beside what a write changes.
func (p *Plan) displaced(changes []compare.Difference) (removals []compare.Difference) {
	if !p.isBuiltIn() {
		return nil
	}
	for _, d := range changes {
		if d.Path.Last().InList {
			continue
		}
		parent := d.Path.Parent()
		// The server would take the item for a new one, and keep the old one for whoever has a share in it.
		if slices.Contains(mergeKeys, d.Path.Last().Name) && len(parent) > 0 && parent.Last().Key == "name" && p.editors.isShared(parent) {
			removals = append(removals, compare.Difference{Path: parent})
			continue
		}
		for _, name := range p.rivalsOf(d) {
			if rival := parent.Child(name); p.has(p.Predicted, rival) && !p.has(p.Want, rival) || p.isEditedRival(rival) {
				removals = append(removals, compare.Difference{Path: rival})
				p.displacedBy[rival.String()] = d.Path
			}
		}
	}
	return removals
}

// isEditedRival reports whether a field that the chart drops in favour of another has been edited, and so may outlast that.
func (p *Plan) isEditedRival(rival compare.Path) bool {
	return !p.has(p.Want, rival) && p.isEdited(rival)
}

// rivalsOf names the fields beside a changed one that may be in its way.
func (p *Plan) rivalsOf(d compare.Difference) []string {
	parent, name := d.Path.Parent(), d.Path.Last().Name
	within := parent.FieldName()
	switch {
	case name == "type" && goesWithType[within] != "":
		return []string{goesWithType[within]}
	case name == "serviceAccountName" && d.After == nil:
		return []string{"serviceAccount"} // the server fills in each of the two from the other
	case name == "serviceAccount":
		return []string{"serviceAccountName"}
	case name == "aggregationRule" && d.After == nil:
		return []string{"rules"} // nothing would take the gathered ones away
	case d.Before != nil:
		return nil
	case within == "volumes":
		sources, _ := p.at(p.request.Live, parent).(Fields)
		return slices.Sorted(maps.Keys(sources))
	case slices.Contains(alternatives[within], name):
		return alternatives[within]
	}
	return nil
}

// staleDefaults returns the removal of each default that the server chose by a field which the write changes.
// Only then does it choose again.
func (p *Plan) staleDefaults(changes []compare.Difference) (removals []compare.Difference) {
	for _, d := range changes {
		var stale compare.Path
		switch name := d.Path.Last().Name; {
		case name == "image" && isLatest(d.Before) != isLatest(d.After):
			stale = d.Path.Parent().Child("imagePullPolicy")
		case name == "egress" && compare.IsEmpty(d.Before) != compare.IsEmpty(d.After):
			stale = d.Path.Parent().Child("policyTypes")
		default:
			continue
		}
		// A pod's own policy cannot change.
		isDefault := p.has(p.request.Live, stale) && isBlank(p.at(p.Want, stale)) && p.editors.Last(stale).Manager == ""
		if isDefault && p.isBuiltIn() && !p.is("Pod") {
			removals = append(removals, compare.Difference{Path: stale})
		}
	}
	return removals
}

// isLatest reports whether an image is one that Kubernetes pulls every time by default.
func isLatest(image any) bool {
	text, _ := image.(string)
	name, _, hasDigest := strings.Cut(text[strings.LastIndex(text, "/")+1:], "@")
	_, tag, hasTag := strings.Cut(name, ":")
	return tag == "latest" || !hasTag && !hasDigest
}
