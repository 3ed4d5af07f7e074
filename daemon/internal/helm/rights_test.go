package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/events"
)

func TestRightsFor(t *testing.T) {
	listJobs := right{"list", schema.GroupKind{Group: "batch", Kind: "CronJob"}, "shop"}
	for name, c := range map[string]struct {
		object events.Object
		right  right
		needed bool
	}{
		"Helm's records":      {events.Object{Kind: "Namespace", Name: "shop"}, right{"create", schema.GroupKind{Kind: "Secret"}, "shop"}, true},
		"no namespace goes":   {events.Object{Kind: "Namespace", Name: "shop"}, right{"delete", schema.GroupKind{Kind: "Namespace"}, ""}, false},
		"another namespace":   {events.Object{Kind: "Service", Namespace: "edge"}, right{"delete", schema.GroupKind{Kind: "Service"}, "edge"}, true},
		"who mounts a claim":  {events.Object{Kind: "PersistentVolumeClaim", Namespace: "shop"}, listJobs, true},
		"a set's claims":      {events.Object{Group: "apps", Kind: "StatefulSet", Namespace: "shop"}, listJobs, true},
		"no data, no listing": {events.Object{Kind: "ConfigMap", Namespace: "shop"}, listJobs, false},
	} {
		rights := rightsFor(events.Release{Namespace: "shop", Name: "db"}, []events.Object{c.object})
		assert.Equal(t, c.needed, rights[c.right], name)
	}
}
