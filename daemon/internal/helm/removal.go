package helm

import (
	"slices"
	"strings"
	"sync"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

const wasAdopted = "it was there before the release"

// removal decides which of a release's objects an uninstall deletes, and deletes them.
type removal struct {
	*work
	// listed holds the objects of the newest revision, hooks aside.
	listed map[events.Object]bool
	// spared says why some objects stay, where their annotations do not.
	spared map[events.Object]string
	// hookUsers is read only if there is a hook to delete.
	hookUsers func() (hookUsers, error)
	// secretUse is found once for all of an uninstall's passes, as it adds no revision.
	secretUse func() secretUse
	// heirs names the release that is to get each shared hook which is marked as this one's.
	heirs map[events.Object]string
}

func (w *work) newRemoval() *removal {
	latest := w.history.latest()
	r := &removal{work: w, listed: w.listedBy(latest), spared: map[events.Object]string{}}
	r.hookUsers, r.heirs = sync.OnceValues(w.findHookUsers), map[events.Object]string{}
	r.secretUse = sync.OnceValue(w.findSecretUse)
	if latest == nil {
		return r
	}
	// The revision may not have lived to tell the objects themselves.
	for _, d := range documents(latest) {
		if isKept(d.GetAnnotations()) {
			r.spared[w.object(d.Unstructured, latest.Namespace)] = keptByPolicy
		}
	}
	shipped, _ := crdDocuments(latest.Chart)
	for _, o := range w.objects(shipped, "") {
		if !r.listed[o] {
			r.spared[o] = keptAsCRD
		}
	}
	return r
}

// inspectAll looks objects up, and decides which stay.
func (r *removal) inspectAll(objects []events.Object) ([]finding, error) {
	started := r.startedHooks(r.history)
	findings, errs := r.inspectEach(objects)
	for i, f := range findings {
		if errs[i] != nil {
			return nil, errs[i]
		}
		if f.Seen != nil && r.isUnmarkedData(f) && !isKept(f.Seen.GetAnnotations()) && r.isSurplusClaim(f.Object) {
			f.state, f.why = owned, ""
		} else if f.state == owned {
			f.why = r.whyStays(f, started[f.Object])
		}
		if f.state == owned && f.why == "" && f.hook {
			var err error
			if f.why, err = r.whyShared(f); err != nil {
				return nil, err
			}
		}
		if f.state == owned && f.why != "" {
			f.state = kept
		}
		findings[i] = f
	}
	if _, dataless := r.dataless.Load(r.Step.Release); !dataless || !r.Removing {
		if err := r.keepData(findings); err != nil {
			return nil, err
		}
	}
	return findings, r.keepSecrets(findings, r.secretUse)
}

// whyStays says why an object stays that is the release's by its annotations, or returns "".
func (r *removal) whyStays(f finding, started bool) string {
	unmarked := owner(f.Seen.GetAnnotations()) == "" && f.Seen.GetGenerateName() == ""
	switch {
	case r.spared[f.Object] != "":
		return r.spared[f.Object]
	case f.hook && unmarked && !started:
		return "a hook that no revision of the release has run"
	case f.hook:
		return whyHookIsKept(f.Seen)
	case r.givesBack(f, r.listed[f.Object]):
		return wasAdopted
	case f.controlled && !r.listed[f.Object]:
		return "a controller has made it since"
	}
	return ""
}

func everything(finding) bool { return true }

// remove deletes those of the release's objects that match, and waits until
// they are gone. It returns what it found of all the objects.
func (r *removal) remove(objects []events.Object, match func(finding) bool) ([]finding, error) {
	findings, err := r.inspectAll(objects)
	if err != nil {
		return nil, err
	}
	going, _ := partition(findings, func(f finding) bool { return f.state == owned && match(f) && !r.postpones(f) })
	for _, round := range deletionRounds(going) {
		var deleted, awaited []health.Subject
		for _, f := range round {
			if !r.Removing { // a removal has named its data before it began
				r.reportData(f.judged())
			}
			deleted = append(deleted, f.Subject)
			if !f.data.lingers || !isStore(f.Object) {
				awaited = append(awaited, f.Subject)
			}
		}
		if err := r.deleteByKind(deleted); err != nil {
			return nil, err
		}
		if err := r.awaitGone(awaited); err != nil {
			return nil, err
		}
	}
	return findings, nil
}

// deletionRounds splits the objects that are to be deleted, so that an application can use its database until it has shut
// down. The workloads that hold no claim go first, with the webhooks and APIs that they may serve, if there are any that do.
func deletionRounds(going []finding) [][]finding {
	holdsClaims := func(f finding) bool {
		w, ok := asWorkload(f.Seen)
		return isStore(f.Object) || ok && w.holdsClaims()
	}
	isStateless := func(f finding) bool {
		_, ok := asWorkload(f.Seen)
		return ok && !holdsClaims(f)
	}
	if !slices.ContainsFunc(going, holdsClaims) || !slices.ContainsFunc(going, isStateless) {
		return [][]finding{going}
	}
	first, rest := partition(going, func(f finding) bool {
		return isStateless(f) || f.Group == "admissionregistration.k8s.io" || f.Group == "apiregistration.k8s.io"
	})
	return [][]finding{first, rest}
}

// unspared returns the objects that are not known to stay.
func (r *removal) unspared(objects []events.Object) []events.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o events.Object) bool { return r.spared[o] != "" })
}

// releaseObjects are some of the objects of one release.
type releaseObjects struct {
	*removal
	objects []events.Object
}

// crdsInUseAfter returns the CRDs among the release's objects that would
// still have resources once those, and some of other releases, are deleted.
func (r *removal) crdsInUseAfter(objects []events.Object, following []releaseObjects) ([]*crdInUseError, error) {
	crds, err := r.inspectAll(slices.DeleteFunc(r.unspared(objects), func(o events.Object) bool { return !isCRD(o) }))
	for _, crd := range crds {
		if crd.state == kept && !crd.data.stays { // it can be a megabyte, and need not be read again until the end
			r.spared[crd.Object] = crd.why
		}
	}
	if !slices.ContainsFunc(crds, func(f finding) bool { return f.state == owned }) {
		return nil, err
	}
	var toDelete []finding
	for _, release := range append(slices.Clip(following), releaseObjects{r, objects}) {
		findings, err := release.inspectAll(release.unspared(release.objects))
		if err != nil {
			return nil, err
		}
		toDelete = append(toDelete, slices.DeleteFunc(findings, func(f finding) bool { return f.state != owned })...)
	}
	return r.crdsInUse(toDelete)
}

// followingResources returns the custom resources that releases still to be
// uninstalled have of the API groups that some objects define.
func (r *removal) followingResources(objects []events.Object) (all []releaseObjects, err error) {
	groups := map[string]bool{}
	for _, o := range objects {
		if _, group, ok := strings.Cut(o.Name, "."); ok && isCRD(o) {
			groups[group] = true
		}
	}
	if len(groups) == 0 {
		return nil, nil
	}
	for name, recorded := range r.Following {
		h, err := r.Client.history(r.ctx, name)
		if err != nil {
			return nil, err
		}
		t := r.Try
		t.Step.Release, t.Recorded = name, recorded
		other := r.newWork(r.ctx, t, h).newRemoval()
		all = append(all, releaseObjects{other, slices.DeleteFunc(other.inventory(), func(o events.Object) bool { return !groups[o.Group] })})
	}
	return all, nil
}
