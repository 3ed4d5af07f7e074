package yamldoc

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func parse(t *testing.T, text string) *yaml.Node {
	t.Helper()
	roots, err := Parse("a.yaml", []byte(text))
	require.NoError(t, err)
	return roots[0]
}

func TestMergeKeys(t *testing.T) {
	for text, want := range map[string]string{
		"{a: 1, <<: {a: 2, b: 2}}":          "a=1 b=2",
		"{<<: {a: 2, b: 2}, a: 1}":          "a=1 b=2",
		"{<<: [{a: 1}, {a: 2, b: 2}]}":      "a=1 b=2",
		"{<<: [&m {<<: {a: 1}}, *m], b: 2}": "b=2 a=1",
		`{"<<": text}`:                      "<<=text",
		"a: 1\na: 2":                        "a.yaml:2: this key is already set on line 1",
		"{<<: text}":                        "a.yaml:1: << cannot merge this",
		"&self {<<: *self}":                 "a.yaml:1: << merges a mapping into itself",
		"{{ .Values.a }}: 1":                "a.yaml:1: a key must be a string",
	} {
		entries, err := (&Walker{File: "a.yaml"}).Entries(parse(t, text))
		if strings.HasPrefix(want, "a.yaml") {
			assert.ErrorContains(t, err, want, text)
			continue
		}
		require.NoError(t, err, text)
		var got []string
		for _, e := range entries {
			got = append(got, e.Key+"="+e.Value.Value)
		}
		assert.Equal(t, want, strings.Join(got, " "), text)
	}
}

func TestDecode12(t *testing.T) {
	for text, want := range map[string]string{
		"{a: yes, b: true, c: 12e3, d: 1.5, e: 2026-01-02, f: !!float 2}": `{"a": "yes", "b": true, "c": "12e3", "d": 1.5, "e": "2026-01-02", "f": 2}`,

		"{1: a, on: b}": `{"1": "a", "on": "b"}`,
		"{a: 1, a: 2}":  `{"a": 2}`,
		"{m: &m {a: 1, b: 1}, n: {b: 2, <<: *m}}": `{"m": {"a": 1, "b": 1}, "n": {"a": 1, "b": 2}}`,
		`{"<<": {a: 1}}`: `{"<<": {"a": 1}}`,
	} {
		value, err := Decode12(parse(t, text))
		require.NoError(t, err, text)
		got, err := json.Marshal(value)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(got), text)
	}

	_, err := Decode12(parse(t, "&self {a: *self}"))
	assert.ErrorIs(t, err, ErrExcessiveAliases)
}
