package source

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/scope"
)

func TestBindingChangesNeitherThePackageNorTheScope(t *testing.T) {
	target := filepath.Join(t.TempDir(), "placed")
	pkg := files{
		"zarf.yaml": oneChart + `        valuesFiles: [plain.yaml, tokens.yaml]
        templatedValuesFiles: [template.yaml]
        variables: [{name: WORD, path: db.word}]
        values: [{sourcePath: .web, targetPath: .mapped}]
    manifests: [{name: config, files: [manifest.yaml]}]
    files: [{source: tokens.yaml, target: ` + target + `}]
variables: [{name: WORD, default: first}]
values: {files: [own.yaml]}
`,
		"own.yaml":      "web: {hosts: [a]}",
		"plain.yaml":    "db: {port: 1}\nuntouched: {list: [{a: 1}]}",
		"tokens.yaml":   "token: ###ZARF_VAR_WORD###",
		"template.yaml": `changed: {{ set .Values.web "extra" 1 | len }}`,
		"manifest.yaml": configMap + "data:\n  word: ###ZARF_VAR_WORD###\n",
	}.load(t, Options{})
	component := pkg.Components[0]

	// deploy returns all that a deploy would use, and then spoils what it was given.
	deploy := func(s *scope.Scope) string {
		before := s.Clone()
		require.NoError(t, component.PlaceFiles(s))
		used := readFile(t, target)
		for _, c := range component.Charts {
			files, values, err := c.Bind(s)
			require.NoError(t, err)
			used += fmt.Sprintf("%s %v", files, values)
			clear(files)
			spoil(values)
		}
		require.Equal(t, before, s)
		return used
	}
	first := deploy(&pkg.Scope)

	other := pkg.Scope.Clone()
	other.Variables["WORD"] = scope.Variable{Value: "second"}
	assert.Equal(t, strings.ReplaceAll(first, "first", "second"), deploy(other))
	assert.Equal(t, first, deploy(&pkg.Scope))
	assert.Equal(t, 4, strings.Count(first, "first"), "the file, the values file, the mapping and the manifest each take the variable")
}

// spoil empties every mapping and list in a value.
func spoil(value any) {
	switch value := value.(type) {
	case scope.Values:
		for _, inner := range value {
			spoil(inner)
		}
		clear(value)
	case []any:
		for _, inner := range value {
			spoil(inner)
		}
		clear(value)
	}
}
