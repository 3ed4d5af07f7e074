package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATokenThatNothingWillFillIsRefused(t *testing.T) {
	const text = configMap + "data: {a: '###ZARF_VAR_WORD###'}\n"
	for name, f := range map[string]files{
		"values.yaml": {"zarf.yaml": withValues, "values.yaml": text},
		"config.yaml": {"zarf.yaml": withManifest, "config.yaml": text},
		"out/a":       {"zarf.yaml": oneChart + "    files: [{source: sub, target: out}]\n", "sub/a": text},
	} {
		assert.Contains(t, f.fail(t, Options{}), name+": the token ###ZARF_VAR_WORD### has no value")
		f.load(t, Options{Shared: Shared{Variables: texts{"word": ""}}})
		f["zarf.yaml"] += "  - {name: sets, required: true, actions: {onDeploy: {before: [{cmd: echo, setVariables: [{name: WORD}]}]}}}\n"
		f.load(t, Options{})
	}
}

func TestWhichVariablesCountAsOmitted(t *testing.T) {
	pkg := files{"zarf.yaml": oneChart + `variables: [{name: EMPTY}, {name: GIVEN}, {name: PLAIN, default: a},
  {name: DB_PASSWORD, default: a}, {name: WORD, default: a, sensitive: true}]`}.load(t, Options{Variables: texts{"GIVEN": ""}})
	for name, want := range map[string]bool{"EMPTY": true, "GIVEN": false, "PLAIN": false, "DB_PASSWORD": true, "WORD": true} {
		assert.Equal(t, want, pkg.Scope.Variables[name].Omitted, name)
	}
}

func TestAFlavorThatThePackageLacksIsRefused(t *testing.T) {
	f := files{"zarf.yaml": oneChart + "  - {name: db, only: {flavor: upstream}}\n"}
	assert.Contains(t, f.fail(t, Options{Flavor: "upsteam"}), `no component has the flavor "upsteam"; did you mean "upstream"?`)
	assert.Contains(t, f.fail(t, Options{Flavor: "mint"}), "use one of upstream")
}
