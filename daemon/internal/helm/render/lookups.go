package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// lookups are the requests that a chart's templates have made, with a digest of each answer.
type lookups struct {
	mu      sync.Mutex
	answers map[lookup]string
	// unsteady is set if a request got no answer, or two different ones.
	unsteady bool
	// secrets holds the data of the Secrets that were read.
	secrets []string
}

type lookup struct{ url, accept string }

var secretsPath = regexp.MustCompile(`/api/v1/(namespaces/[^/]+/)?secrets(/|$)`)

// recording returns a config whose requests are noted. The redactor is told of each
// Secret that is read, since a template may repeat that in its notes or in an error.
func (l *lookups) recording(config *rest.Config, redactor *redact.Redactor) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{l, redactor, next} })
	return config
}

// Query is what a template has looked up. An empty name or namespace stands for all.
type Query struct {
	Resource        schema.GroupResource
	Namespace, Name string
}

// Covers reports whether the answer to the query would hold an object of some resource, if that existed.
func (q Query) Covers(resource schema.GroupResource, o events.Object) bool {
	return q.Resource == resource && cmp.Or(q.Namespace, o.Namespace) == o.Namespace && cmp.Or(q.Name, o.Name) == o.Name
}

// resourceURL captures the group, the namespace, the resource and the name. The requests of discovery do not match.
var resourceURL = regexp.MustCompile(`/(?:api|apis/([^/]+))/v[^/]+(?:/namespaces/([^/]+))?/([^/?]+)(?:/([^/?]+))?(?:\?.*)?$`)

// Lookups returns what the templates have looked up, in no order.
func (r *Rendered) Lookups() (queries []Query) {
	if r.dependencies.lookups == nil {
		return nil
	}
	for asked := range r.dependencies.lookups.answers {
		if part := resourceURL.FindStringSubmatch(asked.url); part != nil {
			queries = append(queries, Query{Resource: schema.GroupResource{Group: part[1], Resource: part[3]}, Namespace: part[2], Name: part[4]})
		}
	}
	return queries
}

// QuotesCluster reports whether the templates have looked up anything but Secrets, whose data the redactor is told of.
func (r *Rendered) QuotesCluster() bool {
	return slices.ContainsFunc(r.Lookups(), func(q Query) bool { return q.Resource != schema.GroupResource{Resource: "secrets"} })
}

// stillHold makes the requests again, and reports whether every answer is the same.
func (l *lookups) stillHold(ctx context.Context, config *rest.Config, redactor *redact.Redactor) bool {
	if len(l.answers) == 0 || l.unsteady {
		return !l.unsteady
	}
	again := &lookups{}
	client, err := rest.HTTPClientFor(again.recording(config, redactor))
	if err != nil {
		return false
	}
	object.Each(slices.Collect(maps.Keys(l.answers)), func(asked lookup) error { // one that fails is missing from the answers
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, asked.url, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Accept", asked.accept)
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	return maps.Equal(l.answers, again.answers)
}

func (l *lookups) note(asked lookup, answer string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.answers == nil {
		l.answers = map[lookup]string{}
	}
	earlier, repeated := l.answers[asked]
	l.unsteady = l.unsteady || err != nil || repeated && earlier != answer
	l.answers[asked] = answer
}

// recorder is the transport of [lookups.recording].
type recorder struct {
	lookups  *lookups
	redactor *redact.Redactor
	next     http.RoundTripper
}

func (r recorder) RoundTrip(req *http.Request) (_ *http.Response, err error) {
	var answer string
	defer func() { r.lookups.note(lookup{req.URL.String(), req.Header.Get("Accept")}, answer, err) }()
	resp, err := r.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	answer = resp.Status + events.Hash(body)
	if resp.StatusCode != http.StatusOK || !secretsPath.MatchString(req.URL.Path) {
		return resp, nil
	}
	decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(body, nil, nil)
	if err != nil {
		return nil, err
	}
	switch read := decoded.(type) {
	case *unstructured.Unstructured:
		r.learn(read)
	case *unstructured.UnstructuredList:
		for i := range read.Items {
			r.learn(&read.Items[i])
		}
	}
	return resp, nil
}

func (r recorder) learn(secret *unstructured.Unstructured) {
	manifest.Teach(r.redactor, secret)
	r.lookups.mu.Lock()
	defer r.lookups.mu.Unlock()
	r.lookups.secrets = append(r.lookups.secrets, manifest.SecretData(secret)...)
}
