package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/scope"
)

func parse(text string) (*Definition, error) {
	converted, err := yaml.YAMLToJSON([]byte("metadata: {name: coast}\npackages:\n" + text))
	if err != nil {
		return nil, err
	}
	return Parse(converted)
}

func config(t *testing.T, text string) (Config, error) {
	file := filepath.Join(t.TempDir(), "uds-config.yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	t.Setenv("UDS_CONFIG", file)
	return FindConfig()
}

const exporters = `
- {name: first, exports: [{name: a}, {name: b}]}
- {name: second, exports: [{name: A}, {name: B}, {name: C}, {name: UNUSED}]}
- {name: last, imports: [{name: b, package: first}], overrides: {web: {web: {values: [{path: x, value: "${C}"}]}}}}
`

func TestAStrongerSourceOfAVariableWins(t *testing.T) {
	d, err := parse(exporters)
	require.NoError(t, err)
	given := Given{Environment: Environment([]string{"UDS_E=env", "UDS_F=env", "OTHER=x"}), Set: map[string]string{"F": "set", "G": "set", "LAST.G": "own", "FIRST.F": "other"}}
	given.Config, err = config(t, "\ufeffshared: {c: shared, d: shared}\r\nvariables: {last: {d: no, e: file}, first: {c: other}}\r\noptions: {log_level: debug}")
	require.NoError(t, err)
	secret := Text("second")
	secret.Sensitive = true

	got := map[string]string{}
	variables := d.Variables(2, []Variables{{"A": Text("first"), "B": Text("first")}, {"A": Text("second"), "B": Text("second"), "C": secret}}, given)
	for name, value := range variables {
		got[name] = value.String()
	}
	assert.Equal(t, map[string]string{"A": "second", "B": "first", "C": "shared", "D": "no", "E": "env", "F": "set", "G": "own"}, got)
	assert.True(t, variables["C"].Sensitive)
}

func TestAPackageNeedsTheExportsThatItUsesAndIsNotGiven(t *testing.T) {
	d, err := parse(exporters)
	require.NoError(t, err)
	assert.Equal(t, []Need{{"A", 1}, {"B", 0}, {"C", 1}}, d.Needs(2, []string{"A", "OWN"}, Given{}))
	assert.Equal(t, []Need{{"C", 1}}, d.Needs(2, nil, Given{Set: map[string]string{"last.b": ""}}))
}

func TestOverridesApplyInOrder(t *testing.T) {
	d, err := parse(`
- name: web
  overrides:
    web:
      chart:
        values:
        - {path: flag, value: "true"}
        - {path: gone, value: null}
        - {path: text, value: "${WORDS} and ${UNSET}"}
        - {path: 'a\.b.list', value: [{quoted: "${WORDS}"}]}
        - {path: replaced, value: 1}
        variables:
        - {name: number, path: replaced, default: 10000000}
        - {name: BRACES, path: braces}
        - {name: UNSET, path: unset}
        - {name: CERT, path: cert, type: file, default: absent, sensitive: true}
        - {name: PASSWORD, path: password, sensitive: true, default: hunter2}
`)
	require.NoError(t, err)
	given := Given{Set: map[string]string{"WORDS": `one, "two"`, "BRACES": "{a,b}"}}
	given.Config, err = config(t, "shared: {cert: cert.pem}")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(given.Config.File), "cert.pem"), []byte("a,b\n"), 0o600))

	variables := d.Variables(0, nil, given)
	overrides, err := d.Packages[0].Resolve(variables, "")
	require.NoError(t, err)
	values, err := json.Marshal(overrides[content.ChartName{Component: "web", Chart: "chart"}].Values)
	require.NoError(t, err)
	assert.JSONEq(t, `{"flag": true, "gone": null, "text": "one, \"two\" and ${UNSET}", "a.b": {"list": [{"quoted": "one, \"two\""}]},
		"replaced": 10000000, "braces": "{a,b}", "cert": "a,b\n", "password": "hunter2"}`, string(values))
	assert.Equal(t, []string{"a,b\n", "hunter2"}, d.Packages[0].Secrets(variables, ""))
}

func TestWhatIsWrongIsNamedAndNoValueQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"- {name: a}\n- {name: a}":                      "package number 2",
		"- {name: a, imports: [{name: X, package: b}]}": "a imports X from b",
		"- {name: a, optionalComponents: hunter2}":      "optionalcomponents has the wrong type",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, want)
	}
	for text, want := range map[string]string{
		"varaibles: {}": `unknown key "varaibles"; did you mean "variables"?`, "variables: {domain: hunter2}": "variables.domain, which is for a package, is not a mapping",
		"options: {architecure: hunter2}": `did you mean "architecture"?`, "shared: {a: 1, A: hunter2}": "A is set twice", "shared: {a: 1, a: hunter2}": "already set",
		"hunter2": "not a mapping", "shared:\n\ta: hunter2": "uds-config.yaml:2", "shared: {}\n---\nvariables: {}": "a second document",
	} {
		_, err := config(t, text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// overridden returns the overrides of a chart that has some.
func overridden(t *testing.T, overrides string, given Given) content.Override {
	d, err := parse("- {name: web, overrides: {web: {chart: " + overrides + "}}}")
	require.NoError(t, err)
	all, err := d.Packages[0].Resolve(d.Variables(0, nil, given), "")
	require.NoError(t, err)
	return all[content.ChartName{Component: "web", Chart: "chart"}]
}

func TestTextArrivesAsTyped(t *testing.T) {
	const overrides = `{values: [{path: inside, value: "<${X}>"}], variables: [{name: X, path: x, default: fallback}]}`
	for _, text := range []string{`Xy9\pQ7`, `ends\`, `a\,b,c=d`, "1.10", "010", "+49", "0x1F", "1e3", "2026-01-02", `{"a":1,"b":2}`, "{a,b}", "[1]", "null"} {
		written := text
		if strings.ContainsAny(text, "{[") || text == "null" {
			written = "'" + text + "'"
		}
		file, err := config(t, "shared:\n  x: "+written)
		require.NoError(t, err)
		for _, given := range []Given{{Config: file}, {Environment: Environment([]string{"UDS_X=" + text})}, {Set: map[string]string{"X": text}}} {
			assert.Equal(t, scope.Values{"x": text, "inside": "<" + text + ">"}, overridden(t, overrides, given).Values)
		}
	}
	for text, want := range map[string]any{
		"shared: {x: 3}":     int64(3),
		"shared: {x: False}": false,
		"shared: {x: null}":  "fallback",
		"shared: {x: ''}":    "",
		"shared: {x: shared}\nvariables: {web: {x: }}":                           "shared",
		"base: &base {x: staging}\nvariables: {WEB: {x: production, <<: *base}}": "production",
		"shared: {x: {tag: 1.10, zip: 010, cpu: 0.5, list: [1, true, null]}}":    scope.Values{"tag": "1.10", "zip": "010", "cpu": 0.5, "list": []any{1.0, true, nil}},
	} {
		file, err := config(t, text)
		require.NoError(t, err)
		assert.Equal(t, want, overridden(t, overrides, Given{Config: file}).Values["x"], text)
	}
}

func TestWhatAnOverrideLacksIsMarked(t *testing.T) {
	const overrides = `{values: [{path: url, value: "${USER}:${WORD}@db"}, {path: user, value: "${USER}"}], variables: [
		{name: db_password, path: db.password}, {name: KEY, path: key, sensitive: true, default: sample}, {name: API_TOKEN, path: token}, {name: REPLICAS, path: replicas}]}`
	assert.Equal(t, scope.Values{
		"url": "me:" + omitted.Marker("WORD", "${WORD}") + "@db", "db": scope.Values{"password": omitted.Marker("DB_PASSWORD", "")}, "key": omitted.Marker("KEY", "sample"),
	}, overridden(t, overrides, Given{Set: map[string]string{"USER": "me", "API_TOKEN": ""}}).Gaps)
}

func TestAMisspeltNameIsRefused(t *testing.T) {
	d, err := parse("- {name: shop}\n- {name: store, overrides: {a: {a: {variables: [{name: replicas, path: a}]}}}}")
	require.NoError(t, err)
	uses := map[int]Uses{0: {Names: []string{"CLAIM", "APP_URL"}}, 1: {}}
	for _, test := range []struct{ set, env, file, want string }{
		{set: "CLIAM", file: "shared: {claim: a}", want: `--set CLIAM: nothing that is being deployed uses this variable; did you mean "CLAIM"?`},
		{set: "SHOP.API_URL", want: "--set shop.API_URL"},
		{env: "REPLICA", want: "UDS_REPLICA"},
		{file: "shared: {cliam: a}", want: "shared.CLIAM"},
		{file: "variables: {store: {replcas: 1}}", want: "variables.store.REPLCAS"},
		{file: "variables: {sotre: {replicas: 1}}", want: `no package "sotre"; did you mean "store"?`},

		{set: "CLAIM", env: "API_URL", file: "shared: {other: a, claims: a}\nvariables: {another: {cliam: a}}"},
	} {
		given := Given{Set: map[string]string{cmp.Or(test.set, "OTHER"): "a"}, Environment: map[string]string{cmp.Or(test.env, "OTHER"): "a"}}
		given.Config, err = config(t, test.file)
		require.NoError(t, err)
		_, ofPackages := given.CheckPackages(d)
		_, ofVariables := given.CheckVariables(d, uses)
		if err := errors.Join(ofPackages, ofVariables); test.want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, test.want)
		}
	}
}
