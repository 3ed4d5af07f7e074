package scope

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestTokens(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(file, []byte("from a file"), 0o600))
	s := &Scope{
		Variables: map[string]Variable{
			"A": {Value: "a"}, "AGAIN": {Value: "###ZARF_VAR_A###"}, "LINES": {Value: "1\n2", AutoIndent: true},
			"KEY": {Value: file, File: true}, "LOST": {Value: file + "x", File: true},
		},
		Constants: map[string]Variable{"A": {Value: "constant"}},
	}
	long := strings.Repeat("x", 2<<20)
	for text, want := range map[string]string{
		"###ZARF_VAR_A### ###ZARF_CONST_A###":       "a constant",
		"###ZARF_VAR_AGAIN###":                      "###ZARF_VAR_A###",
		"first\n  k: ###ZARF_VAR_LINES###":          "first\n  k: 1\n     2",
		"###ZARF_VAR_A###  ###ZARF_VAR_LINES###":    "a  1\n  2",
		"###ZARF_VAR_KEY###":                        "from a file",
		long + "###ZARF_VAR_A###\n###ZARF_VAR_A###": long + "a\na",
	} {
		got, err := s.Tokens(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := s.Tokens("###ZARF_REGISTRY###")
	assert.ErrorIs(t, err, ErrNoBuiltin)
	_, err = s.Tokens("###ZARF_VAR_LOST###")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func FuzzTokens(f *testing.F) {
	f.Add("a: ###ZARF_VAR_A###\n####ZARF_VAR_B####", "x\ny")
	f.Fuzz(func(t *testing.T, text, value string) {
		same := &Scope{Variables: map[string]Variable{"A": {Value: "###ZARF_VAR_A###", AutoIndent: true}}}
		got, err := same.Tokens(text)
		if err != nil {
			require.True(t, errors.Is(err, ErrNoBuiltin) || errors.Is(err, ErrUnfilled), err)
			return
		}
		require.Equal(t, text, got, "nothing but tokens changes")

		got, err = (&Scope{Variables: map[string]Variable{"A": {Value: value}}}).Tokens(text + "\n###ZARF_VAR_A###")
		require.NoError(t, err)
		require.True(t, strings.HasSuffix(got, "\n"+value), "a value goes in as it is")
	})
}

func TestTemplates(t *testing.T) {
	s := &Scope{Values: Values{"db": Values{"port": 5432}}, Variables: map[string]Variable{"A": {Value: "a"}}}
	got, err := s.Template("t", `{{ $_ := set .Values.db "port" 1 }}{{ toYaml .Values.db }} {{ .Variables.A }}`)
	require.NoError(t, err)
	assert.Equal(t, "port: 1 a", got)
	assert.Equal(t, Values{"db": Values{"port": 5432}}, s.Values, "a template changes only its copy")

	for _, text := range []string{"{{ .Values.absent }}", `{{ env "HOME" }}`} {
		_, err := s.Template("t", text)
		assert.Error(t, err, text)
	}
}

func TestCapture(t *testing.T) {
	s := &Scope{Variables: map[string]Variable{"A": {Sensitive: true}}}
	require.NoError(t, s.Capture(events.Action{
		SetVariables: []events.SetVariable{{Name: "A"}},
		SetValues:    []events.SetValue{{Key: ".a.text"}, {Key: ".a.parsed", Type: "json"}},
	}, " [1]\n"))
	assert.Equal(t, Variable{Value: "[1]", Sensitive: true}, s.Variables["A"])
	assert.Equal(t, Values{"a": Values{"text": "[1]", "parsed": []any{1.0}}}, s.Values)

	err := s.Capture(events.Action{SetVariables: []events.SetVariable{{Name: "A", Pattern: `^\d+$`}}}, "hunter2")
	assert.EqualError(t, err, "the output does not match the pattern `^\\d+$` of variable A")
}

func TestOnlyAWaitHasItsVariablesExpanded(t *testing.T) {
	s := &Scope{Variables: map[string]Variable{"A": {Value: "a"}}}
	written := events.Action{Cmd: "echo $ZARF_VAR_A", Wait: &events.Wait{Cluster: &events.ClusterWait{Name: "${ZARF_VAR_A}-$ZARF_VAR_B"}}}
	got, err := s.Bind(written)
	require.NoError(t, err)
	assert.Equal(t, "echo $ZARF_VAR_A", got.Cmd)
	assert.Equal(t, "a-$ZARF_VAR_B", got.Wait.Cluster.Name)
	assert.Equal(t, "${ZARF_VAR_A}-$ZARF_VAR_B", written.Wait.Cluster.Name)
}

func TestCapturedMapsAreMergedIntoTheValues(t *testing.T) {
	s := Scope{Values: Values{"db": Values{"host": "a", "port": 1}}}
	require.NoError(t, s.Capture(events.Action{SetValues: []events.SetValue{{Key: ".db", Type: "yaml"}}}, "port: 12345678\ntls: on\n"))
	require.NoError(t, s.Capture(events.Action{SetValues: []events.SetValue{{Key: ".", Type: "json"}}}, `{"db": {"user": "b"}}`))
	require.NoError(t, s.Capture(events.Action{SetValues: []events.SetValue{{Key: ".none", Type: "yaml"}}}, ""))
	assert.Equal(t, Values{"db": Values{"host": "a", "port": 12345678, "tls": "on", "user": "b"}, "none": nil}, s.Values)
}
