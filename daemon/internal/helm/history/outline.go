package history

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Each record holds a whole chart, and most decisions need little of an old one. So a deployed revision carries an
// outline of each revision before it, and an old record is read only if its outline says that it may matter.

// Outline is what is known of an earlier revision without reading its record. It counts only while that record is the
// very one that was outlined. Its objects are named as their documents have them.
type Outline struct {
	UID             types.UID      `json:"uid"`
	ResourceVersion string         `json:"resourceVersion"`
	Status          release.Status `json:"status"`
	// Adds and Lacks say how its objects and hooks differ from those of the revision that carries the outline.
	Adds  []events.Object `json:"adds,omitempty"`
	Lacks []events.Object `json:"lacks,omitempty"`
	// Started lists the objects of the hooks that it has started, and InstallOnly those of the hooks that run only in an install.
	Started     []events.Object `json:"started,omitempty"`
	InstallOnly []events.Object `json:"installOnly,omitempty"`
	// OpenHooks is set if it has started a hook and not seen that succeed.
	OpenHooks bool `json:"openHooks,omitempty"`
	// Claims is [Revision.MentionsClaims].
	Claims bool `json:"claims,omitempty"`
	// These are short digests, by which most revisions are known to be of another state: of its
	// output, of its [Extras.Inputs], and of its stored inputs if the record holds them all.
	Output string `json:"output"`
	Inputs string `json:"inputs,omitempty"`
	Stored string `json:"stored,omitempty"`
}

// outlined is a revision that has not been read.
type outlined struct {
	Outline
	record metav1.ObjectMeta
	// carrier is the revision whose record has the outline.
	carrier *Revision
}

// asWritten names objects as their documents do, since a kind's scope may be unknown when a revision is outlined.
type asWritten struct{}

func (asWritten) Name(o events.Object) events.Object { return o }

// MentionsClaims reports whether any of the revision's workloads may hold a claim.
func (r *Revision) MentionsClaims() bool {
	return strings.Contains(r.Manifest, "claimName") || strings.Contains(r.Manifest, "volumeClaimTemplates")
}

func (r *Revision) hasOpenHooks() bool {
	return slices.ContainsFunc(r.Hooks, func(hook *release.Hook) bool {
		return hasStarted(hook) && hook.LastRun.Phase != release.HookPhaseSucceeded
	})
}

func hasStarted(hook *release.Hook) bool { return !hook.LastRun.StartedAt.IsZero() }

// hookObjects names the objects of those of the revision's hooks that match.
func (r *Revision) hookObjects(match func(*release.Hook) bool) (objects []events.Object) {
	for _, hook := range r.Hooks {
		if match(hook) {
			objects = append(objects, r.ObjectsOf(hook).Names(asWritten{}, r.Namespace)...)
		}
	}
	return objects
}

func (r *Revision) writtenNames() object.Set {
	return object.SetOf(r.WithHooks().Names(asWritten{}, r.Namespace))
}

func (o outlined) writtenNames() object.Set {
	names := o.carrier.writtenNames()
	for _, lacking := range o.Lacks {
		delete(names, lacking)
	}
	maps.Copy(names, object.SetOf(o.Adds))
	return names
}

// digests returns an outline that has only the revision's digests.
func (r *Revision) digests() Outline {
	o := Outline{Output: labelValue(strings.Join(r.output(), "\n"))}
	if r.Inputs != "" {
		o.Inputs = labelValue(r.Inputs)
	}
	if r.Metadata().Name != "" && storesAllInputs(r) {
		stored, _ := json.Marshal(release.Release{Config: r.Config}) // as in [SameValues], no values are the same as empty ones
		for _, template := range r.Chart.Templates {
			stored = append(stored, template.Data...)
		}
		o.Stored = labelValue(r.Metadata().Version + string(stored))
	}
	return o
}

// mayBeSameState is true of the digests of any two revisions of which [sameState] is.
func mayBeSameState(a, b Outline) bool {
	if a.Inputs == "" || b.Inputs == "" {
		return a.Output == b.Output || a.Stored != "" && a.Stored == b.Stored
	}
	return a.Output == b.Output || a.Inputs == b.Inputs
}

// OutlineEarlier has a revision that is about to be marked deployed carry the outlines of the finished revisions before it.
func (h *History) OutlineEarlier(carrier *Revision) {
	own := carrier.writtenNames()
	carrier.Earlier = nil
	add := func(o Outline, names object.Set) {
		o.Adds, o.Lacks = difference(names, own), difference(own, names)
		carrier.Earlier = append(carrier.Earlier, o)
	}
	for _, o := range h.outlined {
		add(o.Outline, o.writtenNames())
	}
	for _, r := range h.Revisions {
		if r.Version >= carrier.Version || !r.Is(release.StatusSuperseded, release.StatusFailed, release.StatusUninstalled) || r.IsUnfinished() {
			continue
		}
		o := r.digests()
		o.UID, o.ResourceVersion, o.Status = r.record.UID, r.record.ResourceVersion, r.Info.Status
		o.Started, o.InstallOnly = r.hookObjects(hasStarted), r.hookObjects(runsOnlyAtInstall)
		o.OpenHooks, o.Claims = r.hasOpenHooks(), r.MentionsClaims()
		add(o, r.writtenNames())
	}
}

// difference lists the objects of one set that another lacks.
func difference(all, except object.Set) (objects []events.Object) {
	for o := range all {
		if !except[o] {
			objects = append(objects, o)
		}
	}
	slices.SortFunc(objects, func(a, b events.Object) int { return cmp.Compare(a.String(), b.String()) })
	return objects
}

// Objects returns the objects and the hooks of all revisions.
func (h *History) Objects(namer object.Namer) object.Set {
	written := object.Set{}
	for _, r := range h.Revisions {
		maps.Copy(written, r.writtenNames())
	}
	for _, o := range h.outlined { // the rest of theirs are their carrier's
		maps.Copy(written, object.SetOf(o.Adds))
	}
	return named(written, namer)
}

func named(written object.Set, namer object.Namer) object.Set {
	set := make(object.Set, len(written))
	for o := range written {
		set[namer.Name(o)] = true
	}
	return set
}
