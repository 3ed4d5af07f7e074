package compare_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// randomFields returns a map of texts, maps, and lists whose items have names in a fixed order, or none.
func randomFields(random *rand.Rand, depth int) compare.Fields {
	fields := compare.Fields{}
	for _, name := range []string{"a", "b", "c"} {
		switch kind := random.IntN(2 + 3*min(depth, 1)); kind {
		case 1:
			fields[name] = fmt.Sprint(random.IntN(2))
		case 2:
			fields[name] = randomFields(random, depth-1)
		case 3, 4:
			items := []any{}
			for i := range random.IntN(4) {
				item := randomFields(random, depth-1)
				if kind == 4 {
					item["name"] = fmt.Sprint("item", i)
				}
				items = append(items, item)
			}
			fields[name] = items
		}
	}
	return fields
}

func TestDifferencesAreFoundAgainAndPatchOneVersionIntoTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		before := &unstructured.Unstructured{Object: randomFields(random, 3)}
		after := &unstructured.Unstructured{Object: randomFields(random, 3)}
		original, all := before.DeepCopy(), compare.Objects(before, after)
		var index compare.Index
		for _, d := range all {
			old, _ := index.At(before.Object, d.Path)
			now, _ := index.At(after.Object, d.Path)
			require.Equal(t, d, compare.Difference{Path: d.Path, Before: old, After: now})
		}
		require.Equal(t, after.Object, compare.Patch(before.Object, all))
		require.Equal(t, original, before)
	}
}

func TestItemsMatchAKeyByThePartsThatTheyHave(t *testing.T) {
	items := []any{
		compare.Fields{"port": int64(53), "protocol": "UDP"},
		compare.Fields{"protocol": "TCP"},
		compare.Fields{"port": int64(53)},
		compare.Fields{"port": 53.0, "protocol": "TCP"},
		compare.Fields{"port": "53", "protocol": "TCP"},
		compare.Fields{"port": int64(80), "protocol": "TCP"},
	}
	var index compare.Index
	assert.Equal(t, []int{1, 2, 3}, index.WithKey(items, *fieldpath.KeyByFields("port", 53.0, "protocol", "TCP")))
	assert.Equal(t, []int{0, 2}, index.WithKey(items, *fieldpath.KeyByFields("port", 53, "protocol", "UDP")))
}

func TestOwnersOfFieldsAndItems(t *testing.T) {
	live := object(t, "Service", "spec: {type: a, selector: {app: a}, ports: [{name: web, port: 80, protocol: TCP, targetPort: 1}, {name: dns, port: 53, protocol: UDP, targetPort: 1}]}")
	live.SetManagedFields([]metav1.ManagedFieldsEntry{
		{Manager: "chart", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:selector":{},"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:targetPort":{}}}}}`)},
		{Manager: "former", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{}}`)},
		{Manager: "other", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:ports":{"k:{\"port\":53,\"protocol\":\"UDP\"}":{"f:targetPort":{}}}}}`)},
	})
	changed := object(t, "Service", "spec: {type: b, selector: {app: b}, ports: [{name: web, port: 80, protocol: TCP, targetPort: 2}, {name: dns, port: 53, protocol: UDP, targetPort: 2}, {name: new}]}")
	owners, got := compare.OwnersOf(live), map[string]string{}
	for _, d := range compare.Objects(live, changed) {
		for _, entry := range owners.Of(d.Path) {
			got[d.Path.String()] += entry.Manager
		}
	}
	assert.Equal(t, map[string]string{"spec.selector.app": "chart", "spec.ports[name=web].targetPort": "chart", "spec.ports[name=dns].targetPort": "other"}, got)
}
