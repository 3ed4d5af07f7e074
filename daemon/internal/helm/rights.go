package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// right is one verb on a kind, in a namespace unless the kind has none.
type right struct {
	verb      string
	kind      schema.GroupKind
	namespace string
}

// rightsFor returns what it takes to roll back or uninstall a release that has some objects.
func rightsFor(name events.Release, objects []events.Object) map[right]bool {
	rights := map[right]bool{}
	add := func(kind schema.GroupKind, namespace string, verbs ...string) {
		for _, verb := range verbs {
			rights[right{verb, kind, namespace}] = true
		}
	}
	add(schema.GroupKind{Kind: "Secret"}, name.Namespace, "list", "create", "update", "delete")
	for _, o := range objects {
		if object.IsNamespace(o) {
			continue // namespaces stay
		}
		add(object.KindOf(o), o.Namespace, "get", "list", "watch", "create", "patch", "delete")
		// Whoever may not list the workloads cannot see that one of them still mounts a claim.
		if o.Namespace != "" && (data.IsStore(o) || data.IsStatefulSet(o)) {
			for _, kind := range []string{"PersistentVolumeClaim", "Pod", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "CronJob.batch"} {
				add(schema.ParseGroupKind(kind), o.Namespace, "list")
			}
		}
	}
	return rights
}

// LackingRights says what the caller may not do, of all that rolling back or uninstalling some releases may take, as in
// "patch, delete deployments.apps in namespace shop". It is given the objects that are on record for each release.
func (c *Client) LackingRights(ctx context.Context, recorded map[events.Release][]events.Object) ([]string, error) {
	byRelease, err := ReadEach(slices.Collect(maps.Keys(recorded)), func(name events.Release) (map[right]bool, error) {
		h, err := c.records.Read(ctx, name)
		if err != nil {
			return nil, err
		}
		objects := slices.Clone(recorded[name])
		for _, revision := range h.Revisions {
			objects = append(objects, revision.WithHooks().Names(c.reader(), name.Namespace)...)
		}
		return rightsFor(name, objects), nil
	})
	if err != nil {
		return nil, err
	}
	all := map[right]bool{}
	for _, rights := range byRelease {
		maps.Copy(all, rights)
	}
	var questions []authorizationv1.ResourceAttributes
	for r := range all {
		mapping, err := c.clients.Mapping(r.kind)
		if err != nil {
			return nil, err
		} else if mapping != nil { // a kind that is not served has no objects
			questions = append(questions, authorizationv1.ResourceAttributes{Verb: r.verb, Group: r.kind.Group, Resource: mapping.Resource.Resource, Namespace: r.namespace})
		}
	}
	allowed, errs := object.Map(questions, func(q authorizationv1.ResourceAttributes) (bool, error) { return c.may(ctx, q) })
	if err := cmp.Or(errs...); err != nil {
		return nil, fmt.Errorf("ask the server for the caller's rights: %w", err)
	}
	var denied []authorizationv1.ResourceAttributes
	for i, q := range questions {
		if !allowed[i] {
			denied = append(denied, q)
		}
	}
	return describeDenied(denied), nil
}

// may asks the server whether the caller has a right. If it may not even ask, the step itself finds out.
func (c *Client) may(ctx context.Context, question authorizationv1.ResourceAttributes) (allowed bool, err error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &question}}
	err = cluster.Retry(ctx, func() error {
		answer, err := c.clients.Core.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		allowed = err == nil && answer.Status.Allowed
		return err
	})
	if apierrors.IsForbidden(err) {
		return true, nil
	}
	return allowed, err
}

// describeDenied gives one sorted line to each resource and namespace.
func describeDenied(denied []authorizationv1.ResourceAttributes) (lines []string) {
	verbs := map[string][]string{}
	for _, q := range denied {
		subject := schema.GroupResource{Group: q.Group, Resource: q.Resource}.String()
		if q.Namespace != "" {
			subject += " in namespace " + q.Namespace
		}
		verbs[subject] = append(verbs[subject], q.Verb)
	}
	for _, subject := range slices.Sorted(maps.Keys(verbs)) {
		slices.Sort(verbs[subject])
		lines = append(lines, strings.Join(verbs[subject], ", ")+" "+subject)
	}
	return lines
}
