package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// maxNotFoundBody bounds what is read of a 404. The API server's own is a few hundred bytes.
	maxNotFoundBody = 64 << 10
	auditIDHeader   = "Audit-Id"
)

var errForeignNotFound = errors.New("something other than the API server, such as a proxy, answered 404 Not Found")

// groupPath splits the path of a request to an API group into a proxy's prefix and the group version. A path of
// the core group matches too, with no group version, so that a namespace named "apis" is not taken for that root.
var groupPath = regexp.MustCompile(`^(.*?)/(?:api/v1|apis/([^/]+/[^/]+))(?:/|$)`)

// refuseForeignNotFound is a middleware that turns a 404 into an error, unless the API server is its author.
// client-go takes any 404 for "not found", and its callers take that for proof that an object is gone.
func refuseForeignNotFound(next http.RoundTripper, req *http.Request) (*http.Response, error) {
	resp, err := next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusNotFound {
		return resp, err
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxNotFoundBody))
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	if isStatus(resp.Header, body) || isUnserved(next, req, resp.Header) {
		return resp, nil
	}
	return nil, errForeignNotFound
}

// isStatus reports whether an answer is a Kubernetes Status.
func isStatus(header http.Header, body []byte) bool {
	if strings.HasPrefix(header.Get("Content-Type"), runtime.ContentTypeProtobuf) {
		return true
	}
	var object metav1.TypeMeta
	return json.Unmarshal(body, &object) == nil && object.Kind == "Status"
}

// isUnserved reports whether a 404 that is no Status is how the API server answers for an API group that it lacks.
// The server gives each of its answers an audit id. Since a proxy may drop that header, its list of groups counts too.
func isUnserved(next http.RoundTripper, req *http.Request, answer http.Header) bool {
	match := groupPath.FindStringSubmatch(req.URL.Path)
	if match != nil && match[2] == "" {
		return false // the core group is always served
	}
	if answer.Get(auditIDHeader) != "" {
		return true
	}
	if match == nil {
		return false
	}
	served, err := servedGroupVersions(next, req, match[1])
	return err == nil && !slices.Contains(served, match[2])
}

// servedGroupVersions asks the server that a request went to for its API groups, with that request's credentials.
func servedGroupVersions(next http.RoundTripper, like *http.Request, prefix string) ([]string, error) {
	root := *like.URL
	root.Path, root.RawPath, root.RawQuery = prefix+"/apis", "", ""
	req, err := http.NewRequestWithContext(like.Context(), http.MethodGet, root.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header = like.Header.Clone()
	req.Header.Set("Accept", runtime.ContentTypeJSON)
	resp, err := next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var groups metav1.APIGroupList
	if err := json.NewDecoder(resp.Body).Decode(&groups); err != nil || groups.Kind != "APIGroupList" {
		return nil, errors.Join(errors.New("the answer is no list of API groups"), err)
	}
	return metav1.ExtractGroupVersions(&groups), nil
}
