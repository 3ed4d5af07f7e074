package helmchart

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/cli/values"

	"github.com/decklog/decklog/daemon/spec"
)

func assertValues(t *testing.T, want string, got spec.Values, about ...any) {
	t.Helper()
	text, err := json.Marshal(got)
	require.NoError(t, err)
	assert.JSONEq(t, want, string(text), about...)
}

func TestValuesMergeAsInHelm(t *testing.T) {
	t.Chdir(tree{
		"a.yaml":     "m: {a: 1, b: 2, c: 3}\nlist: [1, 2]\nbig: 12345678901",
		"b.yaml":     "\ufeff---\r\nm: {b: null, d: yes}\r\nlist: [3]\r\n",
		"empty.yaml": "",
		"text":       "two\nlines",
	}.write(t))
	given := Values{
		Files:      []string{"a.yaml", "empty.yaml", "b.yaml"},
		SetJSON:    []string{`j={"a": [1]}`, "m.a=5"},
		Set:        []string{"m.a=6,list[1]=x", "s=1"},
		SetString:  []string{"s=2,f=3"},
		SetFile:    []string{"f=text,l=text"},
		SetLiteral: []string{"l=a,b"},
	}
	inHelm := values.Options{
		ValueFiles: given.Files, JSONValues: given.SetJSON, Values: given.Set,
		StringValues: given.SetString, FileValues: given.SetFile, LiteralValues: given.SetLiteral,
	}
	want, err := inHelm.MergeValues(nil)
	require.NoError(t, err)

	got, err := mergeValues(t.Context(), given)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	got, err = mergeValues(t.Context(), Values{Files: []string{serve(t, tree{"/v": "a: b"}) + "/v"}})
	require.NoError(t, err)
	assert.Equal(t, spec.Values{"a": "b"}, got)
}

func TestDocumentsOfAValuesFileMergeInOrder(t *testing.T) {
	for text, want := range map[string]string{
		"m: {a: 1, b: 2}\nl: [1, 2]\n---\nm: {b: null, c: 3}\nl: [3]": `{"m": {"a": 1, "b": null, "c": 3}, "l": [3]}`,

		"":                                       `{}`,
		"# nothing\n---\n":                       `{}`,
		"---\n# nothing\n---\na: 1\n...\n---\n":  `{"a": 1}`,
		"a: |\n  ---\n--- # more\nb: 2":          `{"a": "---\n", "b": 2}`,
		"\ufeff---\r\na: 1\r\n---\r\nb: 2\r\n":   `{"a": 1, "b": 2}`,
		"\ufeffa: 1\n---\n\ufeffb: 2\n":          `{"a": 1, "b": 2}`,
		"%YAML 1.1\n--- {a: 1}\n--- {b: 2}":      `{"a": 1, "b": 2}`,
		"a: &a {x: 1}\nb: {<<: *a}\n---\na: off": `{"a": false, "b": {"x": 1}}`,

		"\xff\xfea\x00:\x00 \x001\x00\n\x00-\x00-\x00-\x00\n\x00b\x00:\x00 \x002\x00": `{"a": 1, "b": 2}`,
	} {
		got, err := mergeValues(t.Context(), Values{Files: []string{serve(t, tree{"/v": text}) + "/v"}})
		require.NoError(t, err, "%q", text)
		assertValues(t, want, got, "%q", text)
	}
}

func TestDocumentsOnStandardInput(t *testing.T) {
	file, err := os.Open(tree{"v": "a: 1\n---\nb: 2\n"}.write(t) + "/v")
	require.NoError(t, err)
	defer file.Close()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = file

	got, err := mergeValues(t.Context(), Values{Files: []string{"-"}})
	require.NoError(t, err)
	assertValues(t, `{"a": 1, "b": 2}`, got)
}

func TestSetJSONTakesAnObject(t *testing.T) {
	got, err := mergeValues(t.Context(), Values{
		SetJSON: []string{`a={"kept": 1, "b": 0}`, ` {"a": {"b": 1, "n": null}, "s": 1}`, "a.c=2"}, Set: []string{"s=2"},
	})
	require.NoError(t, err)
	assertValues(t, `{"a": {"kept": 1, "b": 1, "c": 2, "n": null}, "s": 2}`, got)
}

func TestExcessiveAliasesAreRefused(t *testing.T) {
	text := "apiVersion: &long " + strings.Repeat("x", 100_000) + "\nmany: [" + strings.Repeat("*long,", 200) + "]\n"
	_, err := mergeValues(t.Context(), Values{Files: []string{filepath.Join(tree{"values.yaml": text}.write(t), "values.yaml")}})
	assert.ErrorContains(t, err, "values.yaml:2: YAML aliases")
}
