package source

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

func TestValuesMergeAsInHelm(t *testing.T) {
	pkg := files{
		"zarf.yaml":  oneChart + "        valuesFiles: [a.yaml, empty.yaml, notes.yaml, b.yaml]\n",
		"a.yaml":     "image: &image {name: web, tag: a}\ncopy: *image\nhosts: [a, b]\nlimits: {cpu: 1}\ndebug: yes\n",
		"empty.yaml": "",
		"notes.yaml": "---\n# nothing yet\n",
		"b.yaml":     "image: {tag: b}\nhosts: [c]\nlimits: null\nreplicas: 2\n",
	}.load(t, Options{})

	assert.Equal(t, spec.Values{
		"image":    spec.Values{"name": "web", "tag": "b"},
		"copy":     spec.Values{"name": "web", "tag": "a"},
		"hosts":    []any{"c"},
		"limits":   nil,
		"debug":    true,
		"replicas": 2.0,
	}, pkg.Components[0].Charts[0].Values)
}

func TestBadValuesAreNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: *" + password + "\nc: 1\n":          "values.yaml:2: broken YAML: an alias has no anchor",
		"a: 1\nb: !!int " + password + "\nc: 1\n":     "values.yaml:2: broken YAML: a key or value that JSON cannot hold",
		"a: 1\nb: {{ " + password + " }}\nc: 1\n":     "values.yaml:2: broken YAML: a key or value that JSON cannot hold",
		"a: 1\nb: \"" + password + "\nc: 1\n":         "values.yaml:2: broken YAML",
		"a:\n  b: [1,\n   2]\n c: " + password + "\n": "values.yaml:4: broken YAML",
		"# the password\npassword:" + password + "\n": "values.yaml:2: the file is not a mapping",
	} {
		assert.Contains(t, files{"zarf.yaml": withValues, "values.yaml": text}.fail(t, Options{}), want)
	}
}

func TestUnreadableValues(t *testing.T) {
	assert.Contains(t, files{"zarf.yaml": withValues}.fail(t, Options{}), "zarf.yaml:10: cannot read values.yaml: no such file")
	assert.Contains(t, files{"zarf.yaml": withValues, "values.yaml/a": ""}.fail(t, Options{}), "zarf.yaml:10: values.yaml is not a regular file")
}

func TestErrorsThatNoVariableCouldFixAreFoundWhileLoading(t *testing.T) {
	const broken = "a: ###ZARF_VAR_A###\nb:\n\tc: 1\n"
	assert.Contains(t, files{"zarf.yaml": withValues, "values.yaml": broken}.fail(t, Options{}), "values.yaml:3: broken YAML")
	assert.Contains(t, files{"zarf.yaml": withManifest, "config.yaml": broken}.fail(t, Options{}), "config.yaml:3: broken YAML")
	for _, validOnceRendered := range []string{
		"a: 1\n###ZARF_VAR_KEY###\n  b: 2\n",
		"a: ###ZARF_VAR_ANCHOR###\n  b: 2\nc: [ ###ZARF_VAR_ITEM### ]\n",
	} {
		files{"zarf.yaml": withValues + "variables: [{name: KEY}, {name: ANCHOR}, {name: ITEM}]", "values.yaml": validOnceRendered}.load(t, Options{})
	}

	const mapped = oneChart + "        values: [{sourcePath: .size, targetPath: .size}]\n"
	assert.Contains(t, files{"zarf.yaml": mapped}.fail(t, Options{}), "zarf.yaml:10: the package has no value at .size")
}

func TestDocumentsOfAChartsValuesFileAreMergedInOrder(t *testing.T) {
	const text = "a: {b: 1, c: 1}\nd: 1\n---\n# nothing\n--- {a: {c: LAST}, d: null}\n"
	for _, last := range []string{"last", `"###ZARF_VAR_X###"`} {
		pkg := files{"zarf.yaml": withValues + "variables: [{name: X}]", "values.yaml": strings.Replace(text, "LAST", last, 1)}.load(t, Options{})
		pkg.Scope.Variables["X"] = scope.Variable{Value: "last"}
		chart, err := pkg.Components[0].Charts[0].Bound(&pkg.Scope)
		require.NoError(t, err)
		assert.Equal(t, spec.Values{"a": spec.Values{"b": 1.0, "c": "last"}, "d": nil}, chart.Values)
	}
	assert.Contains(t, files{"zarf.yaml": withValues, "values.yaml": "a: 1\n---\n- " + password + "\n"}.fail(t, Options{}),
		"values.yaml:3: the document is not a mapping")
}

func TestPackageValuesHaveZarfsTypes(t *testing.T) {
	pkg := files{"zarf.yaml": oneChart + "values: {files: [values.yaml]}\n", "values.yaml": `---
# An empty document comes first.
---
big: 12345678
on: off
y: yes
1: True
mode: 0755
commit: 12e3
ratio: 1.10
day: 2024-01-02
base: &base {a: ~}
copy: {<<: *base, b: 1, b: 2}
`}.load(t, Options{})

	assert.Equal(t, spec.Values{
		"big": 12345678, "on": "off", "y": "yes", "1": true, "mode": 493, "commit": "12e3", "ratio": 1.1, "day": "2024-01-02",
		"base": spec.Values{"a": nil}, "copy": spec.Values{"a": nil, "b": 2},
	}, pkg.Scope.Values)
	text, err := pkg.Scope.Template("test", "{{ .Values.big }} {{ eq .Values.copy.b 2 }}")
	require.NoError(t, err)
	assert.Equal(t, "12345678 true", text)

	for _, value := range []string{"{{ " + password + " }}", "!!int " + password, ".inf"} {
		bad := files{"zarf.yaml": oneChart + "values: {files: [values.yaml]}\n", "values.yaml": "a: 1\nb: " + value + "\nc: 1\n"}
		assert.Contains(t, bad.fail(t, Options{}), "values.yaml:2: broken YAML")
	}
}

func TestSetValues(t *testing.T) {
	dir := files{"zarf.yaml": oneChart + "        values: [{sourcePath: ., targetPath: .}]\n"}.write(t)
	for _, c := range []struct {
		argument string
		want     spec.Values
		warns    bool
	}{
		{"a.b=1,c=TRUE,d=007,e=1.5,f=-5", spec.Values{"a": spec.Values{"b": int64(1)}, "c": true, "d": "007", "e": "1.5", "f": int64(-5)}, false},
		{"a=x,y", spec.Values{"a": "x,y"}, false},
		{".a=x,.b=y", spec.Values{"a": "x", "b": "y"}, false},
		{`a=1,"b=x,c=y"`, spec.Values{"a": int64(1), "b": "x,c=y"}, false},
		{`"a='12'",b=null,c={x}`, spec.Values{"a": "12", "b": "null", "c": "{x}"}, false},
		{`a=x\,y,b={x,"y"}`, spec.Values{"a": "x,y", "b": []any{"x", `"y"`}}, false},
		{`a=Xy9\pQ7`, spec.Values{"a": `Xy9\pQ7`}, false},
		{"a=null", spec.Values{"a": nil}, true},
		{"a='12'", spec.Values{"a": "'12'"}, true},
		{"a[0]=x", spec.Values{"a": []any{"x"}}, true},
	} {
		pkg, warnings, err := loadWithWarnings(t.Context(), dir, Options{SetValues: []string{c.argument}})
		require.NoError(t, err, c.argument)
		assert.Equal(t, c.want, pkg.Scope.Values, c.argument)
		assert.Equal(t, c.warns, len(warnings) > 0, c.argument)
	}
}
