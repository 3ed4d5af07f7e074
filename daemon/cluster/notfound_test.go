package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

func TestOnlyTheAPIServersNotFoundCounts(t *testing.T) {
	const (
		configMap  = "/api/v1/namespaces/apis/configmaps/one"
		deployment = "/apis/apps/v1/namespaces/shop/deployments/one"
		widget     = "/apis/example.com/v1/widgets/one"
		page       = "404 page not found"
		status     = `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"NotFound","code":404}`
		groups     = `{"kind":"APIGroupList","groups":[{"name":"apps","versions":[{"groupVersion":"apps/v1"}]}]}`
	)
	for name, c := range map[string]struct {
		path, body, auditID, groups string
		counts                      bool
	}{
		"a Status":                              {path: configMap, body: status, counts: true},
		"an unserved group":                     {path: widget, body: page, auditID: "1", counts: true},
		"an unserved group, without the header": {path: widget, body: page, groups: groups, counts: true},
		"a proxy's page":                        {path: configMap, body: page, groups: groups},
		"a proxy's page, with the header":       {path: configMap, body: page, auditID: "1"},
		"a proxy's page for a served group":     {path: deployment, body: page, groups: groups},
		"a proxy's JSON":                        {path: deployment, body: `{"message":"no route"}`, groups: groups},
		"a proxy that has no route at all":      {path: widget, body: page, groups: `{"message":"no route"}`},
		"a proxy's page for discovery":          {path: "/api", body: page, groups: groups},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/clusters/main/apis" {
					_, _ = fmt.Fprint(w, c.groups)
					return
				}
				w.Header().Set(auditIDHeader, c.auditID)
				http.Error(w, c.body, http.StatusNotFound)
			}))
			defer server.Close()
			cluster := &Cluster{access: &Access{}, config: &rest.Config{Host: server.URL + "/clusters/main", QPS: -1}}
			clients, err := cluster.Connect(t.Context(), Options{})
			require.NoError(t, err)

			for _, verb := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
				err := clients.Core.CoreV1().RESTClient().Verb(verb).AbsPath(c.path).Do(t.Context()).Error()
				assert.Equal(t, c.counts, apierrors.IsNotFound(err), "%s: %v", verb, err)
				assert.Equal(t, !c.counts, Transient(err), "%s: %v", verb, err)
			}
		})
	}
}
