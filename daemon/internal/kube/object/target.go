package object

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/events"
)

// Target is an object that is to be written. Its Seen is the object as it was last read or written, and nil if it was not there.
type Target struct {
	health.Subject
	Want     *unstructured.Unstructured
	Resource schema.GroupVersionResource
	// Applied, if set, returns what earlier writes may have given the object.
	Applied func() merge.Applied
	// Scaling, KeepsKey, Restore and Undo are as in [merge.Request].
	Scaling  func() merge.Scaling
	KeepsKey func(key string) bool
	Restore  bool
	Undo     merge.Undo
	// Force is set if the object's fields are to be taken from whoever manages them.
	Force bool
	// Stale is set when Seen can no longer be relied on.
	Stale bool
	// Created is set once a write has asked for an object that was not there.
	Created bool
	// Kept is set once a write has left a field as it was although Want says otherwise.
	Kept bool
}

// Target finds the resource of an object, in the version that the object is written in.
// The object is given the namespace unless it has its own, or its kind has none.
func (c *Client) Target(want *unstructured.Unstructured, namespace string) (*Target, error) {
	kind := want.GroupVersionKind()
	mapping, err := c.clients.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("%w; install its CRD first, or use a version that `kubectl api-resources` lists", err)
	} else if err != nil {
		return nil, err
	}
	t := &Target{Want: want, Resource: mapping.Resource}
	t.Object = NameIn(c, want, namespace)
	t.Client = c.clients.Dynamic.Resource(t.Resource).Namespace(t.Namespace)
	want.SetNamespace(t.Namespace)
	return t, nil
}

// Resolver finds the resources of objects, as [Client.Target] does.
type Resolver interface {
	Target(want *unstructured.Unstructured, namespace string) (*Target, error)
}

// Unresolved is a document for whose kind and version no resource was found.
type Unresolved struct {
	Document
	Err error
}

// Resolve returns the targets of some documents, and the documents that have none.
// Of two documents for one object the later counts, and warn is told.
func Resolve(resolver Resolver, documents []Document, namespace string, warn func(string)) (targets []*Target, unresolved []Unresolved) {
	byObject := map[events.Object]*Target{}
	for _, d := range documents {
		switch t, err := resolver.Target(d.Unstructured, namespace); {
		case err != nil:
			unresolved = append(unresolved, Unresolved{d, fmt.Errorf("%s: %w", d.Source, err)})
		case t.Name != "" && byObject[t.Object] != nil:
			warn(fmt.Sprintf("the chart has %s twice, and the one in %s counts", t.Object, d.Source))
			*byObject[t.Object] = *t
		default:
			byObject[t.Object] = t
			targets = append(targets, t)
		}
	}
	return targets, unresolved
}

// ResolveAll is [Resolve] for documents that must all have a target.
func ResolveAll(resolver Resolver, documents []Document, namespace string, warn func(string)) ([]*Target, error) {
	targets, unresolved := Resolve(resolver, documents, namespace, warn)
	errs := make([]error, len(unresolved))
	for i, u := range unresolved {
		errs[i] = u.Err
	}
	return targets, JoinErrors(errs)
}

// Subjects returns some targets as a wait takes them.
func Subjects(targets []*Target) (subjects []health.Subject) {
	for _, t := range targets {
		subjects = append(subjects, t.Subject)
	}
	return subjects
}

// Names returns the names of some targets.
func Names(targets []*Target) (objects []events.Object) {
	for _, t := range targets {
		objects = append(objects, t.Object)
	}
	return objects
}

// Read looks at a target's object afresh, and tries again while the server's refusal may pass.
func (c *Client) Read(ctx context.Context, t *Target) error {
	return c.Retry(ctx, func() error { return c.ReadOnce(ctx, t) })
}

// ReadOnce is [Client.Read] with one request.
func (c *Client) ReadOnce(ctx context.Context, t *Target) error {
	live, err := t.Client.Get(ctx, t.Name, metav1.GetOptions{})
	if err != nil && !isAbsent(err) {
		return fmt.Errorf("look for %s: %w", t.Object, err)
	}
	t.Seen, t.Stale = live, false
	return nil
}
