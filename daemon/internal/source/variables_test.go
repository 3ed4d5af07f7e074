package source

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/scope"
)

const withVariables = oneChart + `  - name: spare
constants: [{name: TEAM, value: checkout, autoIndent: true}]
variables:
  - {name: GIVEN, default: a, prompt: true, pattern: "^[a-z]+$", sensitive: true}
  - {name: ASKED, default: b, prompt: true, description: Which}
  - {name: CERT, default: ca.pem, type: file, autoIndent: true}
  - {name: PASSWORD, default: ` + password + `, sensitive: true}
`

func TestSuppliedBeatsPromptBeatsDefault(t *testing.T) {
	f := files{"zarf.yaml": withVariables, "chart/templates/NOTES.txt": "###ZARF_VAR_UNDECLARED###"}
	got := f.load(t, Options{
		Variables: map[string]string{"given": "x", "Undeclared": "y"},
		Prompt: func(v inputs.Variable) (string, error) {
			name, description, def, sensitive := v.Name, v.Description, v.Default, v.Sensitive
			assert.Equal(t, []any{"ASKED", "Which", "b", false}, []any{name, description, def, sensitive})
			return "answer", nil
		},
	}).Scope

	assert.Equal(t, map[string]scope.Variable{
		"GIVEN":      {Value: "x", Sensitive: true},
		"UNDECLARED": {Value: "y"},
		"ASKED":      {Value: "answer"},
		"CERT":       {Value: "ca.pem", File: true, AutoIndent: true},
		"PASSWORD":   {Value: password, Sensitive: true, Omitted: true},
	}, got.Variables)
	assert.Equal(t, map[string]scope.Variable{"TEAM": {Value: "checkout", AutoIndent: true}}, got.Constants)
	assert.Equal(t, "b", f.load(t, Options{}).Scope.Variables["ASKED"].Value, "unattended")
}

func TestBadVariables(t *testing.T) {
	f := files{"zarf.yaml": withVariables}
	assert.Equal(t, "zarf.yaml:13: the value of variable GIVEN does not match the pattern `^[a-z]+$`; give --set-variables GIVEN=VALUE",
		f.fail(t, Options{Variables: map[string]string{"GIVEN": password}}))
	assert.Contains(t, f.fail(t, Options{Prompt: func(inputs.Variable) (string, error) { return "", io.EOF }}),
		"zarf.yaml:13: cannot ask for variable GIVEN: EOF")
}

func TestTemplatesSeeThePackage(t *testing.T) {
	s := files{"zarf.yaml": withVariables}.load(t, Options{}).Scope
	metadata, _ := s.Package["Metadata"].(scope.Values)

	assert.Subset(t, metadata, scope.Values{"Name": "demo", "Version": ""})
	assert.Contains(t, s.Package["Build"], "Architecture")
	assert.Len(t, s.Package["Components"], 1, "only the selected ones")
	assert.NotContains(t, fmt.Sprint(s.Package), password)
}
