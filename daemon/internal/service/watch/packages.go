package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/resource"
)

// packages finds the packages of one state namespace, and the way to their cluster.
type packages struct {
	runner *operation.Runner
	// access is the daemon's.
	access cluster.Access
	in     stateNamespace
	// own is set for the daemon's own state namespace, where every package counts and not only those in the ledger.
	own *events.Target
}

// reach checks the cluster's identity each time, as the kubeconfig may have changed.
func (p packages) reach(ctx context.Context) (*operation.Site, error) {
	if p.own != nil {
		return p.runner.Revisit(ctx, p.in.cluster, *p.own)
	}
	known, err := operation.Read(ctx, p.runner.Home, projector.Clusters)
	i := slices.IndexFunc(known, func(c *projector.Cluster) bool { return c.ID == p.in.cluster })
	if i < 0 {
		return nil, errors.Join(err, errors.New("the ledger has no way to cluster "+p.in.cluster))
	}
	target := known[i].Target
	// Overrides were given for one command, so the daemon goes its own way, if that leads to the same cluster.
	if target.Overridden() {
		own, err := cluster.Locate(p.access)
		if err != nil {
			return nil, fmt.Errorf("%s was last reached with --kube-* settings, and the daemon has no way of its own: %w", target.Server, err)
		}
		target.Kubeconfig, target.Context = own.Target.Kubeconfig, own.Target.Context
	}
	return p.runner.Revisit(ctx, p.in.cluster, target)
}

// listedPackage is a package to reconcile.
type listedPackage struct {
	events.Key
	// deleted is set if its Package resource is being deleted.
	deleted bool
}

// list returns the packages whose Package resource was deleted, those in the ledger and, in the daemon's own namespace, all
// others too. It reads only those with a slug, unless that is [allPackages]. If only the Package resources cannot be read, it
// returns the rest with the error.
func (p packages) list(ctx context.Context, slug string) (*operation.Site, []listedPackage, error) {
	site, err := p.reach(ctx)
	if err != nil {
		return nil, nil, err
	}
	var keys []events.Key
	for _, name := range namesIn(slug) {
		named, err := p.keys(ctx, site, name)
		if err != nil {
			return nil, nil, err
		}
		keys = append(keys, slices.DeleteFunc(named, func(key events.Key) bool { return slug != allPackages && key.Slug() != slug })...)
	}
	resources, err := listResources(ctx, site, p.in.namespace, slug)
	return site, deletedFirst(p.in, resources, keys), err
}

// namesIn returns the names that a package with a slug may have, since a name too may hold the mark of an override.
func namesIn(slug string) []string {
	names := []string{slug}
	for i := range slug {
		if i > 0 && strings.HasPrefix(slug[i:], "-override-") {
			names = append(names, slug[:i])
		}
	}
	return names
}

// keys lists the packages that have a name, or all if that is empty.
func (p packages) keys(ctx context.Context, site *operation.Site, name string) ([]events.Key, error) {
	filter := projector.Filter{Cluster: p.in.cluster, StateNamespace: p.in.namespace, Package: name}
	if p.own != nil {
		return p.runner.Keys(ctx, site, filter)
	}
	return p.runner.Home.Keys(ctx, filter)
}

func listResources(ctx context.Context, site *operation.Site, namespace, slug string) ([]unstructured.Unstructured, error) {
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, err
	}
	var options metav1.ListOptions
	if slug != allPackages {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", slug).String()
	}
	list, err := clients.Dynamic.Resource(resource.Packages()).Namespace(namespace).List(ctx, options)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// deletedFirst lists the packages whose Package resources are being deleted, and then the others of keys.
func deletedFirst(ns stateNamespace, resources []unstructured.Unstructured, keys []events.Key) (listed []listedPackage) {
	deleted := map[events.Key]bool{}
	for _, item := range resources {
		if item.GetDeletionTimestamp() != nil {
			key := keyOf(ns, item)
			deleted[key] = true
			listed = append(listed, listedPackage{Key: key, deleted: true})
		}
	}
	for _, key := range keys {
		if !deleted[key] {
			listed = append(listed, listedPackage{Key: key})
		}
	}
	return listed
}

// keyOf returns the package of a Package resource. The spec can be edited, so its override counts only if the name ends in it.
func keyOf(ns stateNamespace, item unstructured.Unstructured) events.Key {
	key := events.Key{Cluster: ns.cluster, StateNamespace: ns.namespace, Package: item.GetName()}
	override, _, _ := unstructured.NestedString(item.Object, "spec", "namespaceOverride")
	if name, ok := strings.CutSuffix(key.Package, events.Key{Override: override}.Slug()); ok {
		key.Package, key.Override = name, override
	}
	return key
}
