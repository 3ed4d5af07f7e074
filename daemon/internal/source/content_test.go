package source

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// bound returns the package's charts as the deploy would apply them.
func bound(t *testing.T, pkg *spec.Package) []spec.Chart {
	t.Helper()
	var charts []spec.Chart
	for _, c := range pkg.Selected() {
		c, err := c.Bound(&pkg.Scope)
		require.NoError(t, err)
		c.Bind = nil
		charts = append(charts, c)
	}
	return charts
}

// manifests joins what a manifest's chart emits.
func manifests(c spec.Chart) string {
	var all strings.Builder
	for _, f := range c.Files {
		if strings.HasPrefix(f.Name, "manifests/") {
			all.Write(f.Data)
		}
	}
	return all.String()
}

// serve serves f to requests that have the password, which the returned URL includes.
func serve(t *testing.T, f files) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := f[strings.TrimPrefix(r.URL.Path, "/")]
		if _, given, _ := r.BasicAuth(); !found || given != password {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(content))
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "://", "://me:"+password+"@", 1)
}

func TestSourceAndArchiveGiveTheSameContent(t *testing.T) {
	load := func(path string) []spec.Chart {
		pkg, _, err := loadWithWarnings(t.Context(), "testdata/"+path, Options{Variables: map[string]string{"domain": "store.example", "CLIENT_ID": "c", "NEVER_SET": ""}})
		require.NoError(t, err)
		if pkg.Close != nil {
			t.Cleanup(pkg.Close)
		}
		return bound(t, pkg)
	}
	source, archive := load("storefront"), load("zarf-package-storefront-amd64-1.4.0.tar.zst")
	require.Len(t, source, 4)
	require.Len(t, archive, 4)
	for i, want := range archive {
		assert.Equal(t, want.Release, source[i].Release)
		assert.Equal(t, want.Values, source[i].Values)
		assert.Equal(t, manifests(want), manifests(source[i]))
		assert.ElementsMatch(t, fileNames(want), fileNames(source[i]))
	}
	assert.Equal(t, "store.example", source[1].Values["domain"])
	assert.Contains(t, manifests(source[2]), "name: shop-flags")
}

func TestChartValuesPrecedence(t *testing.T) {
	pkg := files{
		"zarf.yaml": withValues + `        templatedValuesFiles: [template.yaml]
        variables:
          - {name: COUNT, description: d, path: c}
          - {name: COUNT, description: d, path: d}
          - {name: UNSET, description: d, path: a}
        values:
          - {sourcePath: .top, targetPath: .d}
          - {sourcePath: .db, targetPath: .nested, excludePaths: [.db.root.password]}
values: {files: [package.yaml]}
`,
		"values.yaml":   "a: '###ZARF_VAR_COUNT###'\nb: file\nc: file\nd: file\nnested: {kept: true}\n",
		"template.yaml": "b: {{ .Values.top }}\nc: template\n",
		"package.yaml":  "top: own\ndb: {root: {name: r, password: p}}\n",
	}.load(t, Options{Variables: map[string]string{"COUNT": "3"}, SetValues: []string{".top=given"}})

	assert.Equal(t, spec.Values{
		"a": "3", "b": "given", "c": "3", "d": "given",
		"nested": spec.Values{"kept": true, "root": spec.Values{"name": "r"}},
	}, bound(t, pkg)[0].Values)
	got, _ := scope.At(pkg.Scope.Values, ".db.root.password")
	assert.Equal(t, "p", got, "binding changes nothing")
}

func TestPackageValuesAreCheckedAndNotQuoted(t *testing.T) {
	f := files{
		"zarf.yaml":   oneChart + "values: {files: [own.yaml], schema: schema.json}\n",
		"own.yaml":    "replicas: 1\npassword: UPPER\n",
		"given.yaml":  "replicas: 2\n",
		"schema.json": `{"required": ["replicas"], "properties": {"replicas": {"type": "integer"}, "password": {"pattern": "^[A-Z]+$"}}}`,
	}
	given := f.write(t) + "/given.yaml"
	assert.Equal(t, spec.Values{"replicas": 2, "password": "UPPER"}, f.load(t, Options{ValuesFiles: []string{given}}).Scope.Values)
	assert.EqualValues(t, 3, f.load(t, Options{ValuesFiles: []string{given}, SetValues: []string{"replicas=3"}}).Scope.Values["replicas"])

	for set, want := range map[string]string{
		"password=" + password: `zarf.yaml:10: the value at .password does not fit the schema: it breaks the rule "pattern"`,
		"replicas=" + password: "the value at .replicas does not fit the schema: got string, want integer",
		password:               "--set-values number 1 is malformed",
	} {
		assert.Contains(t, f.fail(t, Options{SetValues: []string{set}}), want)
	}
	assert.Contains(t, f.fail(t, Options{ValuesFiles: []string{"absent.yaml"}}), "--values: cannot read absent.yaml")
	f["schema.json"] = `{"$ref": "http://127.0.0.1:1/schema.json"}`
	assert.Contains(t, f.fail(t, Options{}), "zarf.yaml:10: the values schema is not valid")
}

func TestErrorsThatDependOnTheScope(t *testing.T) {
	const sets = "    actions: {onDeploy: {before: [{cmd: echo, setValues: [{key: .other}]}]}}\n"
	templated := strings.Replace(withManifest, "files:", "template: true, files:", 1)
	for want, f := range map[string]files{
		"zarf.yaml:10: the package has no value at .absent": {"zarf.yaml": oneChart + "        values: [{sourcePath: .absent, targetPath: .a}]\n" + sets},
		"values.yaml:2: broken YAML":                        {"zarf.yaml": withValues, "values.yaml": "a: 1\nb: ###ZARF_VAR_A###\n"},
		"config.yaml: the token ###ZARF_REGISTRY### has no": {"zarf.yaml": withManifest, "config.yaml": configMap + "data: {a: '###ZARF_REGISTRY###'}\n"},
		`config.yaml:5:20: executing`:                       {"zarf.yaml": templated, "config.yaml": configMap + "data: {a: {{ .Values.absent }}}\n"},
	} {
		f["zarf.yaml"] += "variables: [{name: A}]\n"
		pkg := f.load(t, Options{Variables: map[string]string{"A": "*" + password}})
		_, err := pkg.Components[0].Charts[0].Bound(&pkg.Scope)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), password)
	}
	assert.Contains(t, files{"zarf.yaml": templated, "config.yaml": "{{ end }}"}.fail(t, Options{}), "config.yaml:1: unexpected {{end}}")
}

func TestContentAtURLs(t *testing.T) {
	url := serve(t, files{
		"values.yaml": "\ufeffa: b\r\n", "config.yaml": configMap,
		"index.yaml": "apiVersion: v1\nentries: {there: [{name: there, version: 1.0.0, urls: [web.tgz]}]}\n",
		"web.tgz":    pack(t, files{"web/Chart.yaml": chartYAML}),
	})
	definition := header + `  - name: web
    required: true
    charts: [{name: web, namespace: shop, url: "URL", repoName: there, version: 1.0.0, valuesFiles: ["URL/values.yaml"]}]
    manifests: [{name: config, files: ["URL/config.yaml"]}]
`
	definition = strings.ReplaceAll(definition, "URL", url)
	pkg := files{"zarf.yaml": definition}.load(t, Options{})
	charts := bound(t, pkg)
	assert.Equal(t, spec.Values{"a": "b"}, charts[0].Values)
	assert.Equal(t, configMap, manifests(charts[1]))
	assert.NotContains(t, string(pkg.Definition.Components[0].Spec), password)

	for _, typo := range []string{"/values.yaml", "/config.yaml", "there"} {
		assert.Regexp(t, `^zarf.yaml:[67]: `, files{"zarf.yaml": strings.Replace(definition, typo, typo+"x", 1)}.fail(t, Options{}))
	}
}

func TestKustomizations(t *testing.T) {
	definition := strings.Replace(withManifest, "files: [config.yaml]", "kustomizations: [overlay]", 1)
	f := files{"zarf.yaml": definition, "overlay/kustomization.yaml": "namePrefix: a-\nresources: [../config.yaml]\n"}
	assert.Contains(t, f.fail(t, Options{}), "zarf.yaml:4: kustomization overlay does not build")

	f["zarf.yaml"] = strings.Replace(definition, "kustomizations:", "kustomizeAllowAnyDirectory: true, kustomizations:", 1)
	assert.Contains(t, manifests(bound(t, f.load(t, Options{}))[0]), "name: a-config")

	f["overlay/kustomization.yaml"] = "secretGenerator: [{name: s, literals: [a=" + password + ", broken]}]\n"
	assert.Contains(t, f.fail(t, Options{}), "literal source")
}
