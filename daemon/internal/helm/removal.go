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
	// heirs names the release that is to get each shared hook which is marked as this one's.
	heirs map[events.Object]string
}

func (w *work) newRemoval() *removal {
	latest := w.history.latest()
	r := &removal{work: w, listed: w.listedBy(latest), spared: map[events.Object]string{}}
	r.hookUsers, r.heirs = sync.OnceValues(w.findHookUsers), map[events.Object]string{}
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
		if f.state == owned {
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
	if r.Removing { // it deletes stored data, and has said which before it began
		return findings, nil
	}
	return findings, r.keepData(findings)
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
	var going []health.Subject
	for _, f := range findings {
		if f.state == owned && match(f) && !r.postpones(f) {
			r.reportData(f.judged())
			going = append(going, f.Subject)
		}
	}
	if err := r.deleteByKind(going); err != nil {
		return nil, err
	}
	return findings, r.awaitGone(going)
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
