package watch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

var zarf = stateNamespace{cluster: "east", namespace: "zarf"}

func TestWhichWatchersRun(t *testing.T) {
	type call func(*watcherSet)
	start := func(ns stateNamespace) call { return func(s *watcherSet) { s.start(ns, nil) } }
	startOwn := func(s *watcherSet) { s.start(zarf, &events.Target{}) }
	stop := func(s *watcherSet) { s.stop(zarf) }

	for name, c := range map[string]struct {
		calls []call
		want  []string
	}{
		"one for each state namespace":      {[]call{start(zarf), start(zarf), start(stateNamespace{"west", "zarf"})}, []string{"start east", "start west"}},
		"none for an observed release":      {[]call{start(stateNamespace{cluster: "east"})}, nil},
		"none for a package of no cluster":  {[]call{start(stateNamespace{events.LocalCluster, "zarf"})}, nil},
		"a new one after the last package":  {[]call{start(zarf), stop, stop, start(zarf)}, []string{"start east", "stop east", "start east"}},
		"the daemon's own replaces another": {[]call{start(zarf), startOwn, start(zarf)}, []string{"start east", "stop east", "start own"}},
		"the daemon's own never stops":      {[]call{startOwn, stop}, []string{"start own"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			set := newWatcherSet(func(ns stateNamespace, own *events.Target) func() {
				name := ns.cluster
				if own != nil {
					name = "own"
				}
				got = append(got, "start "+name)
				return func() { got = append(got, "stop "+name) }
			})
			for _, call := range c.calls {
				call(set)
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestWhichPackagesAreListed(t *testing.T) {
	key := func(name, override string) events.Key {
		return events.Key{Cluster: zarf.cluster, StateNamespace: zarf.namespace, Package: name, Override: override}
	}
	resource := func(name, override string, deletion *metav1.Time) unstructured.Unstructured {
		item := unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"namespaceOverride": override}}}
		item.SetName(name)
		item.SetDeletionTimestamp(deletion)
		return item
	}
	deleted := new(metav1.Now())
	shop, blog, teamShop := key("shop", ""), key("blog", ""), key("shop", "team")

	for name, c := range map[string]struct {
		resource unstructured.Unstructured
		known    []events.Key
		want     []listedPackage
	}{
		"a Package alone adds none":    {resource("shop", "", nil), []events.Key{blog}, []listedPackage{{blog, false}}},
		"a deleted one comes first":    {resource("shop", "", deleted), []events.Key{blog, shop}, []listedPackage{{shop, true}, {blog, false}}},
		"an override ends the name":    {resource(teamShop.Slug(), "team", deleted), nil, []listedPackage{{teamShop, true}}},
		"an edited override is unused": {resource("shop", "team", deleted), nil, []listedPackage{{shop, true}}},
	} {
		assert.Equal(t, c.want, deletedFirst(zarf, []unstructured.Unstructured{c.resource}, c.known), name)
	}
}

func TestWhichNamesASlugMayHold(t *testing.T) {
	for slug, want := range map[string][]string{
		allPackages:               {""},
		"shop":                    {"shop"},
		"a-override-b-override-c": {"a-override-b-override-c", "a", "a-override-b"},
	} {
		assert.Equal(t, want, namesIn(slug))
	}
}
