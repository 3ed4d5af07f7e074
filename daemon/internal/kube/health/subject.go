package health

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/dynamic"

	"github.com/decklog/decklog/events"
)

// Subject is an object to wait for.
type Subject struct {
	events.Object
	Client dynamic.ResourceInterface
	// Seen is the object as the server last returned it, if known. If all the
	// subjects of a wait are seen to satisfy its judge, it costs no request.
	Seen *unstructured.Unstructured
	// UID, if set, makes another object of the same name count as absent.
	UID types.UID
}

// tracked is a subject during a wait.
type tracked struct {
	Subject
	judge Judge
	// object is the version that has been judged, and missing and failure are the verdict on it.
	object  *unstructured.Unstructured
	missing string
	failure error
	// expired is the last version of a Job that was deleted for having ended, if known.
	expired *unstructured.Unstructured
	// alone is set if it has a watch of its own.
	alone bool

	history symptomHistory
	uptime  uptime
	blocker blocker
	logs    logChoice
}

func track(s Subject, judge Judge) *tracked {
	t := &tracked{Subject: s, judge: judge, missing: "not read yet"}
	if s.Seen != nil {
		t.see(s.Seen, nil)
		// Without an order among its versions, there is no telling whether a shared watch has caught up.
		_, unordered := resourceversion.CompareResourceVersion(s.Seen.GetResourceVersion(), "1")
		t.alone = unordered != nil
	}
	return t
}

// isBulky reports whether a list of an object's kind could fetch megabytes that nobody waits for.
func isBulky(o events.Object) bool {
	return slices.Contains([]string{"/Secret", "/ConfigMap", "apiextensions.k8s.io/CustomResourceDefinition"}, o.Group+"/"+o.Kind)
}

// see judges a version of the object, or nil. For a Job that was deleted for having ended, expired is its last, if known.
func (t *tracked) see(obj, expired *unstructured.Unstructured) {
	if obj != nil && t.UID != "" && obj.GetUID() != t.UID {
		obj = nil
	}
	switch {
	case obj != nil && obj == t.object:
	case obj == nil && expired != nil:
		t.missing, t.failure = t.judge(nil)
		if hasEnded(expired) {
			_, t.failure = t.judge(expired)
			t.missing = ""
		}
	case obj == nil && Expires(t.Seen):
		t.missing, t.failure = "", nil
	default:
		t.missing, t.failure = t.judge(obj)
	}
	t.object, t.expired = obj, expired
}

// isDone reports whether the subject needs no more watching. A workload never is done, since it may not stay ready.
func (t *tracked) isDone() bool {
	return t.missing == "" && t.failure == nil && (t.object == nil || !hasPods(t.Object))
}

// get reads the subject. It passes over an error, which the watch will meet too and report.
func (t *tracked) get(ctx context.Context) {
	obj, err := t.Client.Get(ctx, t.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		t.Seen = obj
		t.see(obj, nil)
	case apierrors.IsNotFound(err):
		t.see(nil, nil)
	}
}

// follow takes a subject's newest version from a watch, and returns the error that keeps that from being up to date.
func (w *waiting) follow(t *tracked) error {
	key := cacheKey{group: t.Group, kind: t.Kind, namespace: t.Namespace}
	from := source[*unstructured.Unstructured]{
		client: t.Client, parent: controllerOf[*unstructured.Unstructured],
		decode: func(obj *unstructured.Unstructured) *unstructured.Unstructured { return obj },
	}
	var uid types.UID
	var since string
	if t.Seen != nil {
		key.apiVersion, uid, since = t.Seen.GetAPIVersion(), t.Seen.GetUID(), t.Seen.GetResourceVersion()
	}
	switch {
	case t.alone:
		key.private = w.reader
		key.fieldSelector = fields.OneTermEqualSelector("metadata.name", t.Name).String()
	case isBulky(t.Object):
		key.private = w.reader
		if w.wanted[key] == nil {
			w.wanted[key] = w.pendingPeers(t)
		}
		from.only = w.wanted[key]
	}
	found := w.objects.open(w.reader, key, from).get(t.Name, uid, since)
	if apierrors.IsForbidden(found.err) && !t.alone {
		t.alone = true // a role may name the objects that it covers
		return w.follow(t)
	}
	if found.known {
		t.see(found.live, found.expired)
	}
	return found.err
}

// pendingPeers names the subjects that have the kind and the namespace of t, and still need watching.
func (w *waiting) pendingPeers(t *tracked) map[string]bool {
	names := map[string]bool{}
	for _, other := range w.tracked {
		if other.Group == t.Group && other.Kind == t.Kind && other.Namespace == t.Namespace && !other.isDone() {
			names[other.Name] = true
		}
	}
	return names
}
