package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/scope"
)

// warnings loads a package from within its folder.
func (f files) warnings(t *testing.T, opts Options) []string {
	t.Helper()
	t.Chdir(f.write(t))
	_, warnings, err := loadWithWarnings(t.Context(), ".", opts)
	require.NoError(t, err)
	return warnings
}

func withCommand(action string) string {
	return oneChart + "    actions: {onDeploy: {before: [" + action + "]}}\n"
}

const someNames = "variables: [{name: CLAIM}, {name: APP_URL}, {name: X}]\nconstants: [{name: TEAM, value: '###ZARF_PKG_TMPL_OWNER###'}]\n"

type texts = map[string]string

func TestAMisspeltNameIsRefused(t *testing.T) {
	plain, opaque := files{"zarf.yaml": oneChart + someNames}, files{"zarf.yaml": withCommand("{cmd: terraform apply}") + someNames}
	for want, opts := range map[string]Options{
		`--set-variables CLIAM: nothing that is being deployed uses this variable; did you mean "CLAIM"?`: {Variables: texts{"cliam": password}},
		`--set-variables ZARF_VAR_CLAIM: nothing`:                                                         {Variables: texts{"ZARF_VAR_CLAIM": password}},
		`--set-variables API_URL: nothing`:                                                                {Variables: texts{"API_URL": password}},
		`--set-variables CLAM: nothing`:                                                                   {Variables: texts{"CLAM": password}, Shared: Shared{Variables: texts{"CLAIM": "old"}}},
		`zarf-config's variable CLIAM: nothing`:                                                           {Shared: Shared{Variables: texts{"CLIAM": password}}},
		"--set-variables TEAM: that is a constant":                                                        {Variables: texts{"TEAM": password}},
		"--set-variables OWNER: that is a build-ti":                                                       {Variables: texts{"OWNER": password}},
		`--create-set OWNRE: the package has no such token; did you mean "OWNER"?`:                        {CreateSet: texts{"OWNRE": password}},
	} {
		opts.Shared.CreateSet = texts{"owner": "a"}
		assert.Contains(t, plain.fail(t, opts), want)
	}
	assert.Equal(t, `--set-variables CLIAM: the package does not name this variable; did you mean "CLAIM"?`,
		opaque.fail(t, Options{Variables: texts{"CLIAM": password}, CreateSet: texts{"OWNER": "a"}}))
}

func TestANameThatMayBeAnothersIsNotRefused(t *testing.T) {
	opts := Options{
		Variables: texts{"UNHEARD_OF": password, "Y": "a", "CLAIM": "a", "CLAIMS": "a"},
		Shared:    Shared{Variables: texts{"API_URL": "a", "TEAM": "a"}, CreateSet: texts{"OWNER": "a", "OTHER": "a"}},
	}
	assert.Equal(t, []string{
		`zarf-config's token OTHER: the package has no such token`,
		`zarf-config's variable API_URL: nothing that is being deployed uses this variable; did you mean "APP_URL"?`,
		"--set-variables CLAIMS: nothing that is being deployed uses this variable",
		"zarf-config's variable TEAM: nothing that is being deployed uses this variable",
		"--set-variables UNHEARD_OF: nothing that is being deployed uses this variable",
		"--set-variables Y: nothing that is being deployed uses this variable",
	}, files{"zarf.yaml": withCommand("{cmd: 'echo $ZARF_VAR_CLAIM | ./zarf tools kubectl apply -f -'}") + someNames}.warnings(t, opts))

	opts = Options{Variables: texts{"API_URL": "a", "REGION": "a"}, CreateSet: texts{"OWNER": "a"}}
	assert.Empty(t, files{"zarf.yaml": withCommand("{cmd: terraform apply}") + someNames}.warnings(t, opts))
}

func TestAVariableThatIsUsedAnywhereGetsNoWarning(t *testing.T) {
	const token = "###ZARF_VAR_DB_HOST###"
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	require.NoError(t, w.AddFS(fstest.MapFS{"db/Chart.yaml": {Data: []byte("apiVersion: v2\nname: db\nversion: 1.0.0\n")}, "db/templates/a.yaml": {Data: []byte(token)}}))
	require.NoError(t, w.Close())
	require.NoError(t, zipped.Close())

	templated := oneChart + "        templatedValuesFiles: [values.yaml]\n"
	for name, f := range map[string]files{
		"a template of the chart": {"chart/templates/a.yaml": token},
		"a packed subchart":       {"chart/charts/db-1.0.0.tgz": packed.String()},
		"a computed token":        {"chart/templates/a.yaml": `{{ printf "###ZARF_VAR_DB_%s###" "HOST" }}`},
		"a values file":           {"zarf.yaml": withValues, "values.yaml": "a: " + token},
		"package values":          {"zarf.yaml": oneChart + "values: {files: [values.yaml]}\n", "values.yaml": "a: '" + token + "'"},
		"a mapping":               {"zarf.yaml": oneChart + "        variables: [{name: DB_HOST, path: a}]\n"},
		"a manifest":              {"zarf.yaml": withManifest, "config.yaml": configMap + "data: {a: '" + token + "'}"},
		"a kustomization":         {"zarf.yaml": oneChart + "    manifests: [{name: m, kustomizations: [k]}]\n", "k/kustomization.yaml": "configMapGenerator: [{name: a, literals: ['a=" + token + "']}]"},
		"a Go template":           {"zarf.yaml": templated, "values.yaml": "a: {{ $.Variables.DB_HOST }}"},
		"a template's index":      {"zarf.yaml": templated, "values.yaml": `a: {{ index .Variables "DB_HOST" }}`},
		"a file in a folder":      {"zarf.yaml": oneChart + "    files: [{source: sub, target: out}]\n", "sub/a": token},
		"a constant":              {"zarf.yaml": oneChart + "constants: [{name: A, value: '" + token + "'}]\n"},
		"a command":               {"zarf.yaml": withCommand("{cmd: 'echo ${ZARF_VAR_DB_HOST}'}")},
		"Terraform's name":        {"zarf.yaml": withCommand("{cmd: echo $TF_VAR_db_host}")},
		"a templated command":     {"zarf.yaml": withCommand("{cmd: 'echo {{ .Variables.DB_HOST }}', template: true}")},
		"a wait":                  {"zarf.yaml": withCommand("{wait: {network: {protocol: tcp, address: $ZARF_VAR_DB_HOST}}}")},
		"a script":                {"zarf.yaml": withCommand("{cmd: sh run.sh, dir: bin}"), "bin/run.sh": "echo $ZARF_VAR_DB_HOST"},
	} {
		all := files{"zarf.yaml": oneChart}
		maps.Copy(all, f)
		all["zarf.yaml"] += "variables: [{name: DB_PORT}]\n"
		assert.Empty(t, all.warnings(t, Options{Variables: map[string]string{"DB_HOST": "a"}}), name)
	}
}

func TestATokenOfAnotherFlavorGetsNoWarning(t *testing.T) {
	f := files{"zarf.yaml": oneChart + "  - {name: a, only: {flavor: mint}, description: '###ZARF_PKG_TMPL_A###'}\n"}
	assert.Empty(t, f.warnings(t, Options{CreateSet: map[string]string{"A": "1"}}))
}

// mapped gives .web to its chart, and has two other values.
var mapped = files{
	"zarf.yaml": oneChart + `        values: [{sourcePath: .web, targetPath: .}]
    actions: {onDeploy: {after: [{cmd: "echo {{ .Values.site.name }}", template: true}]}}
values: {files: [values.yaml]}
`,
	"values.yaml":            "web: {}\ndb: {replicas: 1}\n",
	"chart/values.yaml":      "persistence: {enabled: false}\nminReplicas: 1\n",
	"chart/templates/a.yaml": "# {{ .Values.maxReplicas }}",
}

// givenFile returns the argument of --values for one file.
func givenFile(t *testing.T, text string) []string {
	return []string{filepath.Join(files{"given.yaml": text}.write(t), "given.yaml")}
}

func TestAMisspeltKeyOfAValueIsRefused(t *testing.T) {
	for want, opts := range map[string]Options{
		`--set-values db.replcas: nothing that is being deployed uses this value; did you mean "db.replicas"?`: {SetValues: []string{"db.replcas=" + password}},
		`did you mean "site.name"?`:               {SetValues: []string{"site.nme=a"}},
		`given.yaml: key db.replica: nothing`:     {ValuesFiles: givenFile(t, "db: {replica: "+password+"}")},
		`did you mean "web.persistence"?`:         {ValuesFiles: givenFile(t, "web: {persistance: {enabled: true}}")},
		`did you mean "web.persistence.enabled"?`: {ValuesFiles: givenFile(t, "web: {persistence: {enable: true}}")},
		"so nest the keys":                        {ValuesFiles: givenFile(t, "web: {persistence.enabled: true}")},
		"given.yaml:3: a second document":         {ValuesFiles: givenFile(t, "db: {}\n---\nweb: {}")},
		`zarf-config's value db.Replicas: noth`:   {Shared: Shared{Values: texts{"db.Replicas": password}}},
	} {
		assert.Contains(t, mapped.fail(t, opts), want)
	}
}

func TestAValueThatNothingUsesGetsAWarning(t *testing.T) {
	opts := Options{
		SetValues:   []string{"web.any.key=1,site.name=a,db.replicas=2", "webhook=a"},
		ValuesFiles: givenFile(t, "web: {maxReplicas: 3}\napi: {port: 1, host: a}"),
	}
	assert.Equal(t, []string{
		opts.ValuesFiles[0] + ": key api: nothing that is being deployed uses this value",
		"--set-values webhook: nothing that is being deployed uses this value",
	}, mapped.warnings(t, opts))

	assert.Empty(t, files{"zarf.yaml": withCommand("{cmd: 'echo {{ toJson .Values }}', template: true}")}.warnings(t, opts))
}

func TestSharedValuesArriveAsTyped(t *testing.T) {
	shared := texts{"web.dn": "cn=admin,dc=example", "web.word": `Xy9\pQ7`, "web.set": "{a,b}", "web.phone": "+49", "web.pin": "'12'", "web.on": "true", "db.replicas": "2", "web.last": "shared"}
	pkg := mapped.load(t, Options{Shared: Shared{Values: shared}, SetValues: []string{"web.last=own"}})
	assert.Equal(t, scope.Values{
		"db":  scope.Values{"replicas": int64(2)},
		"web": scope.Values{"dn": "cn=admin,dc=example", "word": `Xy9\pQ7`, "set": "{a,b}", "phone": "+49", "pin": "12", "on": true, "last": "own"},
	}, pkg.Scope.Values)
}
