package helm

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
)

// forLookups returns the config for a template's lookup function. It tells the redactor
// of each Secret that is read, since a template may repeat that in its notes or in an error.
func (c *Client) forLookups(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return secretLearner{c, next} })
	return config
}

var secretsPath = regexp.MustCompile(`/api/v1/(namespaces/[^/]+/)?secrets(/|$)`)

type secretLearner struct {
	client *Client
	next   http.RoundTripper
}

func (l secretLearner) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := l.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusOK || !secretsPath.MatchString(req.URL.Path) {
		return resp, err
	}
	body, err := io.ReadAll(resp.Body)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(body, nil, nil)
	if err != nil {
		return nil, err
	}
	switch read := decoded.(type) {
	case *unstructured.Unstructured:
		l.client.learn([]document{{Unstructured: read}})
	case *unstructured.UnstructuredList:
		for i := range read.Items {
			l.client.learn([]document{{Unstructured: &read.Items[i]}})
		}
	}
	return resp, nil
}
