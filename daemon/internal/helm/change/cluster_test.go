package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	helmtime "helm.sh/helm/v3/pkg/time"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// fakeCluster is a [Cluster] in memory. A dry run goes as predicted, unless a refusal is set for its object.
type fakeCluster struct {
	objects  map[events.Object]*unstructured.Unstructured
	refusals map[string]error
	// forbidden is a kind that the user may not read.
	forbidden string
	notReady  bool
	// others are the revisions of other releases.
	others []*history.Revision
}

// served holds the kinds that the cluster serves, and whether each has a namespace.
var served = map[string]bool{
	"ConfigMap": true, "Secret": true, "ServiceAccount": true, "PersistentVolumeClaim": true, "Pod": true, "Deployment": true,
	"StatefulSet": true, "Job": true, "Widget": true, "HorizontalPodAutoscaler": true,
	"Namespace": false, "CustomResourceDefinition": false, "PersistentVolume": false,
}

func resourceOf(kind string) string { return strings.ToLower(kind) + "s" }

func (f *fakeCluster) Name(o events.Object) events.Object {
	if namespaced, known := served[o.Kind]; known && !namespaced {
		o.Namespace = ""
	}
	return o
}

func (f *fakeCluster) Mapping(kind schema.GroupKind) (*meta.RESTMapping, error) {
	namespaced, known := served[kind.Kind]
	if !known {
		return nil, nil
	}
	mapping := &meta.RESTMapping{Resource: schema.GroupVersionResource{Group: kind.Group, Resource: resourceOf(kind.Kind)}, Scope: meta.RESTScopeRoot}
	if namespaced {
		mapping.Scope = meta.RESTScopeNamespace
	}
	return mapping, nil
}

// anyClient stands for the client of a kind that is served. A change makes no request through it.
type anyClient struct{ dynamic.ResourceInterface }

func (f *fakeCluster) Target(want *unstructured.Unstructured, namespace string) (*object.Target, error) {
	if _, known := served[want.GetKind()]; !known {
		return nil, &meta.NoKindMatchError{GroupKind: want.GroupVersionKind().GroupKind()}
	}
	t := &object.Target{Want: want, Subject: health.Subject{Object: object.NameIn(f, want, namespace), Client: anyClient{}}}
	want.SetNamespace(t.Namespace)
	return t, nil
}

func (f *fakeCluster) mayRead(resource string) error {
	if resource == resourceOf(f.forbidden) {
		return apierrors.NewForbidden(schema.GroupResource{Resource: resource}, "", errors.New("the user cannot get it"))
	}
	return nil
}

func (f *fakeCluster) Find(_ context.Context, o events.Object) (health.Subject, error) {
	s := health.Subject{Object: f.Name(o), Client: anyClient{}}
	err := f.mayRead(resourceOf(o.Kind))
	if err == nil {
		s.Seen = f.objects[s.Object].DeepCopy()
	}
	return s, err
}

func (f *fakeCluster) Read(ctx context.Context, t *object.Target) (err error) {
	t.Subject, err = f.Find(ctx, t.Object)
	return err
}

func (f *fakeCluster) ListMany(context.Context, []events.Object, string) object.Listing { return nil }

func (f *fakeCluster) CachedCRD(ctx context.Context, name string, _ schema.GroupKind) *metav1.PartialObjectMetadata {
	live, _ := f.FindMetadata(ctx, schema.GroupVersionResource{}, object.CRDNamed(name))
	return live
}

func (f *fakeCluster) ReadOnce(ctx context.Context, t *object.Target) error { return f.Read(ctx, t) }

func (f *fakeCluster) List(_ context.Context, resource schema.GroupVersionResource, namespace string) (items []unstructured.Unstructured, _ error) {
	for _, o := range slices.SortedFunc(maps.Keys(f.objects), func(a, b events.Object) int { return cmp.Compare(a.Name, b.Name) }) {
		if resourceOf(o.Kind) == resource.Resource && (namespace == "" || namespace == o.Namespace) {
			items = append(items, *f.objects[o].DeepCopy())
		}
	}
	return items, f.mayRead(resource.Resource)
}

func (f *fakeCluster) ListMetadata(ctx context.Context, resource schema.GroupVersionResource, namespace string) (items []metav1.PartialObjectMetadata, _ error) {
	whole, err := f.List(ctx, resource, namespace)
	for i := range whole {
		items = append(items, *meta.AsPartialObjectMetadata(&whole[i]))
	}
	return items, err
}

func (f *fakeCluster) FindMetadata(_ context.Context, _ schema.GroupVersionResource, o events.Object) (*metav1.PartialObjectMetadata, error) {
	live := f.objects[o]
	if live == nil {
		return nil, nil
	}
	return meta.AsPartialObjectMetadata(live), nil
}

func (f *fakeCluster) DryRun(_ context.Context, t *object.Target, opts object.WriteOptions) (*unstructured.Unstructured, error) {
	if refusal := f.refusals[t.Name]; refusal != nil && (!opts.ForceConflicts || !object.IsConflict(refusal)) {
		return nil, refusal
	} else if t.Seen == nil {
		return t.Want, nil
	}
	return t.Plan(opts.ServerSide).Predicted, nil
}

func (f *fakeCluster) Holds(context.Context, []health.Subject, health.Judge) bool { return !f.notReady }

func (f *fakeCluster) DropsFields(context.Context, *object.Target, *unstructured.Unstructured) bool {
	return false
}

// fakeRecords holds the revisions of other releases.
type fakeRecords []*history.Revision

func (f fakeRecords) Read(_ context.Context, name events.Release) (*history.History, error) {
	return &history.History{Name: name, Revisions: f}, nil
}

func (f fakeRecords) EachInUse(_ context.Context, _ string, fn func(events.Release, *history.Revision)) error {
	for _, r := range f {
		fn(events.Release{Namespace: r.Namespace, Name: r.Name}, r)
	}
	return nil
}

var (
	shop = events.Key{StateNamespace: "zarf", Package: "shop"}
	web  = events.Release{Namespace: "ns", Name: "web"}
	db   = events.Release{Namespace: "ns", Name: "db"}
)

// yamlOf returns a YAML document. metadata and rest are more fields, in flow style.
func yamlOf(kind, name, metadata, rest string) string {
	version := cmp.Or(map[string]string{
		"Deployment": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1", "Widget": "example.com/v1", "Gadget": "example.com/v1",
		"CustomResourceDefinition": "apiextensions.k8s.io/v1", "HorizontalPodAutoscaler": "autoscaling/v2",
	}[kind], "v1")
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, %s}, %s}\n", version, kind, name, metadata, rest)
}

// scenario is a release, its cluster, and what is asked of it.
type scenario struct {
	// stored holds the manifests of the revisions, which the package has made. The last is deployed, unless failed follows it.
	stored []string
	failed string
	// next is the new revision's manifest.
	next string
	// hooks are those of every revision, and have run in the stored ones.
	hooks string
	// The cluster has the objects of all stored revisions, less those that gone names. edited replaces
	// some as the release's, live as they are written, and ofDB as those of the package's release db.
	gone               []string
	edited, live, ofDB string
	cluster            fakeCluster
	task               Task
	// edit, if set, changes the revisions before they are used.
	edit func(last, next *history.Revision)
}

func (s *scenario) revision(t *testing.T, version int, text string, status release.Status) *history.Revision {
	rel := &release.Release{
		Name: web.Name, Namespace: web.Namespace, Version: version, Manifest: text,
		Info: &release.Info{Status: status}, Chart: &chart.Chart{Metadata: &chart.Metadata{Name: "web"}},
	}
	var err error
	rel.Hooks, _, err = releaseutil.SortManifests(map[string]string{"hooks.yaml": s.hooks}, nil, releaseutil.InstallOrder)
	require.NoError(t, err)
	if status.IsPending() {
		return history.NewRevision(rel, history.Extras{Method: history.ServerSide}, nil, nil)
	}
	for _, each := range rel.Hooks {
		each.LastRun = release.HookExecution{StartedAt: helmtime.Now(), Phase: release.HookPhaseSucceeded}
	}
	r := history.NewRevision(rel, history.Extras{Method: history.ServerSide}, &metav1.ObjectMeta{UID: types.UID(strconv.Itoa(version))}, nil)
	r.Label(&history.History{}, history.Author{Package: shop, Operation: "earlier"})
	return r
}

func (s *scenario) put(t *testing.T, text string, owner events.Release) {
	objects := manifest.Parse("", text)
	require.NoError(t, objects.Err)
	for _, d := range objects.Documents() {
		o := object.NameIn(&s.cluster, d.Unstructured, web.Namespace)
		d.SetNamespace(o.Namespace)
		if owner.Name != "" {
			manifest.MarkOwned(d.Unstructured, owner)
		}
		if owner == db {
			manifest.LabelForPackage(d.Unstructured, shop)
		}
		s.cluster.objects[o] = d.Unstructured
	}
}

// build fills the cluster, and returns the history and the task.
func (s *scenario) build(t *testing.T, kind events.StepKind) (*history.History, Task) {
	h := &history.History{Name: web}
	s.cluster.objects = map[events.Object]*unstructured.Unstructured{}
	for i, text := range s.stored {
		status := release.StatusSuperseded
		if i == len(s.stored)-1 {
			status = release.StatusDeployed
		}
		h.Revisions = append(h.Revisions, s.revision(t, i+1, text, status))
	}
	if s.failed != "" {
		h.Revisions = append(h.Revisions, s.revision(t, len(h.Revisions)+1, s.failed, release.StatusFailed))
	}
	s.put(t, strings.Join(s.stored, "")+s.failed, web)
	if h.Exists() {
		s.put(t, s.hooks, events.Release{})
	}
	maps.DeleteFunc(s.cluster.objects, func(o events.Object, _ *unstructured.Unstructured) bool { return slices.Contains(s.gone, o.Name) })
	s.put(t, s.edited, web)
	s.put(t, s.live, events.Release{})
	s.put(t, s.ofDB, db)

	task := s.task
	task.Preview = true
	task.Package, task.Operation = shop, cmp.Or(task.Operation, events.Deploy)
	task.Step.Kind, task.Step.Release = cmp.Or(task.Step.Kind, kind), web
	if task.Sibling == nil {
		task.Sibling = func(events.Release) (onRecord, dropped bool) { return true, false }
	}
	return h, task
}

// revise returns the change of an install, an upgrade or a rollback, with its writes tried.
func (s *scenario) revise(t *testing.T) *Change {
	h, task := s.build(t, events.StepApply)
	status := release.StatusPendingUpgrade
	if task.Step.Kind == events.StepRollback {
		status = release.StatusPendingRollback
	} else if !h.Exists() {
		status = release.StatusPendingInstall
	}
	next := s.revision(t, len(h.Revisions)+1, s.next, status)
	if s.edit != nil {
		s.edit(h.Latest(), next)
	}
	planner := NewPlanner(&s.cluster, task, h, next)
	c, err := planner.Revise(t.Context(), &render.Rendered{Revision: next}, CRDs{}, nil)
	require.NoError(t, err)
	require.NoError(t, planner.DryRun(t.Context(), c, DryRunOptions{}))
	return c
}

func (s *scenario) uninstall(t *testing.T) *Change {
	s.task.Operation = cmp.Or(s.task.Operation, events.Remove)
	h, task := s.build(t, events.StepUninstall)
	c, err := NewPlanner(&s.cluster, task, h, nil).Removal(fakeRecords(s.cluster.others)).Change(t.Context())
	require.NoError(t, err)
	return c
}

var (
	actionWords = map[Action]string{Leave: "leave", Create: "create", Update: "update", Delete: "delete", Keep: "keep", GiveBack: "give back", Forget: "forget"}
	hazardWords = map[HazardKind]string{
		DataLoss: "LOSS", Busy: "BUSY", Foreign: "FOREIGN", Unserved: "UNSERVED", CRDInUse: "IN USE", TooLarge: "TOO LARGE",
		Contradiction: "FLAGS", Conflict: "CONFLICT", Immutable: "IMMUTABLE", BlockedHook: "HOOK", Refused: "REFUSED", Surprise: "SURPRISE",
	}
)

// sketch sums up a change, less what it leaves alone. A hazard that is certain to fail it ends with "!".
func sketch(c *Change) string {
	var parts []string
	note := func(what string, o events.Object) { parts = append(parts, strings.TrimSpace(what+" "+o.Name)) }
	for _, w := range slices.Concat(c.Writes, c.Unserved) {
		if w.Action != Leave {
			note(actionWords[w.Action], w.Object)
		}
	}
	for _, original := range c.Adopted {
		note("adopt", original.Object)
	}
	for _, l := range c.Leftovers.Objects {
		if l.Postponed {
			note("delete later", l.Object)
		} else if l.Action != Leave {
			note(actionWords[l.Action], l.Object)
		}
	}
	for _, claim := range c.Surplus {
		note(map[bool]string{true: "retain", false: "scale away"}[claim.Stays], claim.Object)
	}
	for _, h := range c.Hazards {
		note(hazardWords[h.Kind], h.Object)
		if h.Err != nil {
			parts[len(parts)-1] += "!"
		}
	}
	return strings.Join(parts, ", ")
}
