package render

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

var (
	shop = events.Key{StateNamespace: "zarf", Package: "shop"}
	web  = events.Release{Namespace: "shop", Name: "web"}
)

// server is an API server with one ConfigMap, which a template can look up.
type server struct {
	setting atomic.Int64
	// group, if set, is one more API group.
	group atomic.Pointer[string]
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	groups := ""
	if name := s.group.Load(); name != nil {
		groups = fmt.Sprintf(`{"name": %q, "versions": [{"groupVersion": "%[1]s/v1", "version": "v1"}]}`, *name)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, cmp.Or(map[string]string{
		"/version": `{"major": "1", "minor": "34", "gitVersion": "v1.34.0"}`,
		"/api":     `{"kind": "APIVersions", "versions": ["v1"]}`,
		"/apis":    `{"kind": "APIGroupList", "apiVersion": "v1", "groups": [` + groups + `]}`,
		"/api/v1/namespaces/shop/configmaps/settings": fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "%d"}}`, s.setting.Load()),
	}[r.URL.Path], `{"kind": "APIResourceList", "groupVersion": "v1", "resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}`))
}

func newRenderer(t *testing.T) (*Renderer, *server) {
	s := &server{}
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	config := &rest.Config{Host: listening.URL, QPS: -1}
	cache := memory.NewMemCacheClient(discovery.NewDiscoveryClientForConfigOrDie(config))
	clients := &cluster.Clients{Config: config, Discovery: cache, Mapper: restmapper.NewDeferredDiscoveryRESTMapper(cache)}
	return New(clients, shop, &redact.Redactor{}, &manifest.Parser{}), s
}

// requestFor returns a request for a chart with one ConfigMap, which has some data.
func requestFor(entries string, revisions ...*history.Revision) Request {
	return Request{
		Chart: spec.Chart{Name: "web", Release: web, Options: spec.ZarfOptions(), Files: []spec.File{
			{Name: "Chart.yaml", Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")},
			{Name: "templates/a.yaml", Data: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  " + entries + "\n")},
		}},
		Scope:   &scope.Scope{Variables: map[string]scope.Variable{"USED": {Value: "one"}}},
		History: &history.History{Name: web, Revisions: revisions},
	}
}

func dataOf(rendered *Rendered) object.Fields {
	return object.Child(rendered.Revision.Objects().Documents()[0].Object, "data")
}

// byHelm returns a revision that Helm has made from some values.
func byHelm(status release.Status, given spec.Values) *history.Revision {
	rel := &release.Release{Name: "web", Namespace: "shop", Version: 1, Info: &release.Info{Status: status}, Config: given, Chart: chartWith("")}
	return history.NewRevision(rel, history.Extras{}, &metav1.ObjectMeta{UID: "1"}, nil)
}

func TestAChartIsRenderedAgainOnlyIfWhatItDependedOnHasMoved(t *testing.T) {
	const lookup = `b: {{ (lookup "v1" "ConfigMap" "shop" "settings").data.a | quote }}`
	unchanged := &spec.PostRenderer{Run: func(_ context.Context, text string) (string, error) { return text, nil }}
	postRendered := func(ahead bool) func(*Request) {
		return func(req *Request) { req.Chart.PostRenderer, req.Ahead = unchanged, ahead }
	}
	set := func(name string) func(*Request, *server) {
		return func(req *Request, _ *server) { req.Scope.Variables[name] = scope.Variable{Value: "two"} }
	}
	editSettings := func(_ *Request, s *server) { s.setting.Add(1) }
	atItsTurn := func(req *Request, _ *server) { req.Ahead = false }
	for name, c := range map[string]struct {
		entry   string
		prepare func(*Request)
		move    func(*Request, *server)
		again   bool
	}{
		"nothing":                           {move: atItsTurn},
		"a value":                           {move: func(req *Request, _ *server) { req.Chart.Values = spec.Values{"a": 1} }, again: true},
		"a file":                            {move: func(req *Request, _ *server) { req.Chart.Files = append(req.Chart.Files, spec.File{Name: "a"}) }, again: true},
		"a variable that it has a token of": {entry: `b: "###ZARF_VAR_USED###"`, move: set("USED"), again: true},
		"another variable":                  {entry: `b: "###ZARF_VAR_USED###"`, move: set("OTHER")},
		"nothing that it looked up":         {entry: lookup, move: atItsTurn},
		"an object that it looked up":       {entry: lookup, move: editSettings, again: true},
		"an object that it did not":         {move: editSettings},
		"the cluster's APIs":                {move: func(_ *Request, s *server) { s.group.Store(new("example.com")) }, again: true},
		"the use of Zarf's agent":           {move: func(req *Request, _ *server) { req.IgnoreAgent = true }, again: true},
		"the APIs that are foreseen":        {move: func(req *Request, _ *server) { req.ExtraAPIs = []string{"example.com/v1"} }, again: true},
		"the release's history": {move: func(req *Request, _ *server) {
			req.History = requestFor("", byHelm(release.StatusDeployed, nil)).History
		}, again: true},
		"nothing, under a post-renderer":       {prepare: postRendered(false), move: atItsTurn},
		"earlier steps, under a post-renderer": {prepare: postRendered(true), move: atItsTurn, again: true},
	} {
		t.Run(name, func(t *testing.T) {
			renderer, s := newRenderer(t)
			req := requestFor("random: {{ randAlphaNum 20 | quote }}\n  " + c.entry)
			if c.prepare != nil {
				c.prepare(&req)
			}
			first, err := renderer.Render(t.Context(), req, nil)
			require.NoError(t, err)

			c.move(&req, s)
			require.NoError(t, renderer.Refresh(t.Context()))
			second, err := renderer.Render(t.Context(), req, first)
			require.NoError(t, err)
			assert.Equal(t, c.again, dataOf(first)["random"] != dataOf(second)["random"])
			assert.NotSame(t, first.Revision.Info, second.Revision.Info, "an apply changes its revision")
		})
	}
}

func TestAPostRendererRunsAgainOnlyIfItCouldAnswerOtherwise(t *testing.T) {
	for name, c := range map[string]struct {
		entry string
		ahead bool
		runs  int
	}{
		"the same text":                  {runs: 1},
		"another text":                   {entry: "b: {{ .Values.b | quote }}", runs: 2},
		"the same text after some steps": {ahead: true, runs: 2},
	} {
		t.Run(name, func(t *testing.T) {
			renderer, _ := newRenderer(t)
			runs := 0
			req := requestFor("a: rendered\n  " + c.entry)
			req.Ahead, req.Chart.PostRenderer = c.ahead, &spec.PostRenderer{Run: func(_ context.Context, text string) (string, error) {
				runs++
				return strings.ReplaceAll(text, "rendered", "edited"), nil
			}}
			first, err := renderer.Render(t.Context(), req, nil)
			require.NoError(t, err)

			req.Ahead, req.Chart.Values = false, spec.Values{"b": "new"}
			second, err := renderer.Render(t.Context(), req, first)
			require.NoError(t, err)
			assert.Equal(t, c.runs, runs)
			assert.Equal(t, "edited", dataOf(second)["a"])
		})
	}
}

func TestWhichValuesOfAnotherToolAreKept(t *testing.T) {
	theirs, ours := spec.Values{"size": "theirs"}, spec.Values{"word": "ours"}
	both := spec.Values{"size": "theirs", "word": "ours"}
	reset := spec.ZarfOptions()
	reset.ResetValues = true
	for name, c := range map[string]struct {
		options     spec.ChartOptions
		status      release.Status
		ready       bool
		given, want spec.Values
		warning     string
	}{
		"a package that gives none":    {options: spec.ZarfOptions(), want: theirs, warning: "keeps the values"},
		"a package that gives others":  {options: spec.ZarfOptions(), given: ours, want: both, warning: "keeps the values"},
		"a package that gives its own": {options: spec.ZarfOptions(), given: spec.Values{"size": "ours"}, want: spec.Values{"size": "ours"}},
		"a package that resets them":   {options: reset, given: ours, want: ours},
		"a chart that is given none":   {want: theirs, warning: "keeps the values"},
		"a chart that is given others": {given: ours, want: both, warning: "keeps the values"},
		"a chart that resets them":     {options: spec.ChartOptions{ResetValues: true}, given: ours, want: ours},
		"they never worked":            {status: release.StatusFailed, given: ours, want: ours, warning: "has never worked"},
		"they only outlasted a wait":   {status: release.StatusFailed, ready: true, given: ours, want: both, warning: "keeps the values"},
	} {
		renderer, _ := newRenderer(t)
		req := requestFor("a: b", byHelm(cmp.Or(c.status, release.StatusDeployed), theirs))
		req.Chart.Options, req.Chart.Values = c.options, c.given
		req.IsReady = func() bool { return c.ready }
		rendered, err := renderer.Render(t.Context(), req, nil)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, rendered.Revision.Config, name)
		assert.Equal(t, c.warning == "", len(rendered.Warnings) == 0, name)
		assert.Contains(t, strings.Join(rendered.Warnings, ""), c.warning, name)
	}
}

func TestHelm4sFunctionsRenderAndLeaveNoTrace(t *testing.T) {
	const call, other = "{{ mustToYaml .Values.map }}", "use {{ mustToYaml .Values.foo }}"
	for name, c := range map[string]struct{ template, want string }{
		"in a template":                    {"{{ mustToYaml .Values.map | quote }}", "a: true"},
		"in a pipeline":                    {"{{ .Values.map | mustToToml | trim | quote }}", "a = true"},
		"in a value for tpl":               {"{{ tpl .Values.text . | quote }}", "a: true"},
		"in a value for another program":   {"{{ print (mustToYaml 1) .Values.text | quote }}", "1" + call},
		"in a string for tpl":              {`{{ tpl "{{ mustToYaml .Values.map }}" . | quote }}`, "a: true"},
		"beside a value that is encoded":   {`{{ print (tpl .Values.text .) (.Values.other | b64enc) | quote }}`, "a: true" + base64.StdEncoding.EncodeToString([]byte(other))},
		"in a value that is also printed":  {`{{ print (tpl .Values.text .) .Values.text | quote }}`, "a: true" + call},
		"in a value within YAML":           {`{{ tpl (toYaml (dict "k" .Values.text)) . | quote }}`, "k: 'a: true'"},
		"in a string that is built":        {`{{ tpl (printf "{{ mustToYaml .Values.%s }}" "map") . | quote }}`, "a: true"},
		"in a raw string for tpl":          {"{{ tpl `{{ mustToYaml .Values.map }}` . | quote }}", "a: true"},
		"of a missing value":               {"{{ mustToYaml .Values.missing | quote }}", "null"},
		"of an empty string":               {`{{ mustToYaml "" | quote }}`, `""`},
		"in a value that is also encoded":  {`{{ print (tpl .Values.text .) (.Values.text | b64enc) | quote }}`, "a: true" + base64.StdEncoding.EncodeToString([]byte(call))},
		"in a text that is decoded":        {`{{ tpl (.Values.text | b64enc | b64dec) . | quote }}`, "a: true"},
		"in a text that is never the same": {`{{ tpl (print .Values.text (randAlpha 9)) . | trunc 7 | quote }}`, "a: true"},
		"in a tpl within a text":           {`{{ tpl "{{ tpl .Values.text . }}" . | quote }}`, "a: true"},
		"in a tpl within an argument":      {`{{ tpl (tpl "{{ .Values.text }}" .) . | quote }}`, "a: true"},
		"in a tpl that is piped into":      {`{{ (.|tpl .Values.text)|quote }} # {{.|tpl .Values.text}}`, "a: true"},
		"after a comment":                  {"{{/* tpl `x*/}}{{ tpl .Values.text . | quote }} # {{ `y` }}", "a: true"},
		"in a string":                      {`{{ "mustToYaml }}" | quote }}`, "mustToYaml }}"},
		"outside an action":                {`mustToYaml{{ mustToYaml 1 }}`, "mustToYaml1"},
		"as the name of a value":           {`{{ .Values.mustToYaml }}`, "a key"},
	} {
		renderer, _ := newRenderer(t)
		req := requestFor("a: " + c.template)
		given := spec.Values{"map": spec.Values{"a": true}, "text": call, "other": other, "mustToYaml": "a key"}
		req.Chart.Values = given
		rendered, err := renderer.Render(t.Context(), req, nil)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, dataOf(rendered)["a"], name)
		assert.Equal(t, call, given["text"], name)
		assert.Equal(t, given, rendered.Revision.Config, name)
		assert.Equal(t, req.Chart.Files[1].Data, rendered.Revision.Chart.Templates[0].Data, name)
		assert.Len(t, rendered.Revision.Chart.Templates, 1, name)
	}
}

func TestHelm4sFunctionsFailOnAValueThatCannotBeEncoded(t *testing.T) {
	for template, want := range map[string]string{
		`{{ mustToYaml (float64 "NaN") }}`:         "mustToYaml: the value cannot be encoded",
		`{{ .Values.holes | mustToToml | quote }}`: "mustToToml: toml: cannot encode array with nil element",
		`{{ tpl .Values.text . | quote }}`:         "mustToToml: toml: cannot encode array with nil element",
	} {
		renderer, _ := newRenderer(t)
		req := requestFor("a: " + template)
		req.Chart.Values = spec.Values{"holes": spec.Values{"list": []any{1, nil}}, "text": "{{ mustToToml .Values.holes }}"}
		_, err := renderer.Render(t.Context(), req, nil)
		assert.ErrorContains(t, err, want, template)
	}
}

func TestARenderExpires(t *testing.T) {
	renderer, _ := newRenderer(t)
	req := requestFor("random: {{ randAlphaNum 20 | quote }}")
	first, err := renderer.Render(t.Context(), req, nil)
	require.NoError(t, err)
	first.dependencies.rendered = time.Now().Add(-maxAge - time.Second)
	second, err := renderer.Render(t.Context(), req, first)
	require.NoError(t, err)
	assert.NotEqual(t, dataOf(first), dataOf(second))
}

// A chart is unchanged only if its text is that of its stored revision, whichever version of decklog wrote that.
func TestRewrittenTextIsAsStoredRevisionsHaveIt(t *testing.T) {
	renderer, _ := newRenderer(t)
	req := requestFor(`a: "\x7f"`)
	req.IgnoreAgent = true
	req.Chart.Files = append(req.Chart.Files, spec.File{
		Name: "templates/hook.yaml", Data: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: h, annotations: {helm.sh/hook: test}}"),
	})
	rendered, err := renderer.Render(t.Context(), req, nil)
	require.NoError(t, err)
	assert.Equal(t, `---
# Source: web/templates/a.yaml
apiVersion: v1
data:
  a: "\x7F"
kind: ConfigMap
metadata:
  labels:
    zarf.dev/agent: ignore
    zarf.dev/package: shop
  name: a

---
# Source: a manifest
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    helm.sh/hook: test
  labels:
    zarf.dev/agent: ignore
  name: h
`, history.Text(rendered.Revision.Release))
}
