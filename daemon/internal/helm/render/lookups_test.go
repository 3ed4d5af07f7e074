package render

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/events"
)

func TestWhichObjectsALookupCovers(t *testing.T) {
	objects := map[schema.GroupResource]events.Object{
		{Resource: "secrets"}:                    {Namespace: "shop", Name: "db"},
		{Resource: "namespaces"}:                 {Name: "shop"},
		{Group: "apps", Resource: "deployments"}: {Namespace: "shop", Name: "web"},
	}
	for path, want := range map[string]string{
		"/api/v1/namespaces/shop/secrets/db":            "db",
		"/api/v1/namespaces/shop/secrets/db?timeout=5s": "db",
		"/k8s/clusters/c1/api/v1/secrets":               "db",
		"/api/v1/namespaces/shop/secrets":               "db",
		"/api/v1/namespaces/shop/secrets/other":         "",
		"/api/v1/namespaces/other/secrets":              "",
		"/api/v1/namespaces/shop":                       "shop",
		"/api/v1/namespaces":                            "shop",
		"/apis/apps/v1/namespaces/shop/deployments/web": "web",
		"/apis/other.example/v1beta1/deployments":       "",
		"/apis/apps/v1":                                 "",
	} {
		rendered := Rendered{dependencies: dependencies{lookups: &lookups{answers: map[lookup]string{{url: "https://cluster.example" + path}: ""}}}}
		var covered string
		for resource, o := range objects {
			if slices.ContainsFunc(rendered.Lookups(), func(q Query) bool { return q.Covers(resource, o) }) {
				covered += o.Name
			}
		}
		assert.Equal(t, want, covered, path)
	}
}
