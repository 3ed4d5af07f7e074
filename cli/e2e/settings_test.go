package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAZarfConfigIsFollowedOrRefused(t *testing.T) {
	e := newEnv(t)
	source := e.shop(config("one", "###ZARF_VAR_CLAIM###"))
	file := e.write("zarf-config.TOML", "[package.deploy.set]\nclaim = 1.10")
	e.ok("deploy", source)
	assert.Equal(t, "1.10", e.value("one"))
	recorded := len(e.history())

	assert.Contains(t, e.exits(2, "deploy", source, "--set", "CLIAM=x").stderr, `did you mean "CLAIM"?`)
	require.NoError(t, os.Remove(file))
	e.write("zarf-config.toml", "[package.deploy]\nnamespace = 'staging'")
	for _, command := range []string{"rollback", "cancel", "drift", "recover", "status"} {
		assert.Regexp(t, `(?s)the namespace is staging.*no package "shop"`, e.exits(2, command, "shop", "--yes").stderr, command)
	}
	e.write("zarf-config.toml", "[package.deploy\nnamespace = 'staging'")
	assert.Contains(t, e.exits(2, "remove", "shop", "--yes").stderr, "zarf-config.toml:1: broken TOML")
	assert.Len(t, e.history(), recorded)
}

func TestAMisspeltTokenReplacesNoValue(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "live")))
	for _, token := range []string{"###ZARF_VAR_word###", "###ZARF_PKG_TMPL_WORD###"} {
		assert.Contains(t, e.exits(2, "deploy", e.shop(config("one", token)), "--set", "WORD=live").stderr, token+" has no value")
	}
	assert.Equal(t, "live", e.value("one"))

	e.write("text/zarf.yaml", "kind: ZarfPackageConfig\nmetadata: {name: text}\ncomponents: [{name: a, required: true, manifests: [{name: a, namespace: $NS, files: [a.yaml]}]}]")
	e.write("text/a.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: text}, data: {value: "#\x23#ZARF_WORD###"}}`)
	e.ok("deploy", "text")
	assert.Equal(t, "###ZARF_WORD###", e.value("text"))
}

func TestAnUnfilledTokenChangesNothing(t *testing.T) {
	e := newEnv(t)
	first, user := config("first", "1"), config("user", "###ZARF_VAR_DB_PASSWORD###")
	first.onDeploy = "{after: [{cmd: echo other, setVariables: [{name: OTHER}]}]}"
	user.onDeploy = "{after: [{cmd: echo late, setVariables: [{name: DB_PASSWORD}]}]}"
	assert.Contains(t, e.exits(2, "deploy", e.shop(first, user)).stderr, "###ZARF_VAR_DB_PASSWORD### has no value")

	members := []string{e.archive(built{}), e.archive(built{objects: configMap("user", "###ZARF_VAR_CLAIM###")})}
	bundle := e.bundleOf(members, "name: first", "name: second")
	assert.Contains(t, e.exits(2, "deploy", bundle, "--connected").stderr, "###ZARF_VAR_CLAIM### has no value")
	assert.Contains(t, e.exits(2, "deploy", bundle, "--connected", "--set", "CLAIM=a", "--set", "second.CLIAM=b").stderr, `did you mean "CLAIM"?`)
	assert.Empty(t, e.history())

	first.onDeploy, user.onDeploy = "{after: [{cmd: echo early, setVariables: [{name: DB_PASSWORD}]}]}", ""
	e.ok("deploy", e.shop(first, user))
	assert.Equal(t, "early", e.value("user"))
}

func TestAnOmittedVariableReplacesNoDeployedValue(t *testing.T) {
	e := newEnv(t)
	e.write("db/chart/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0")
	e.write("db/chart/templates/objects.yaml", configMap("values", "{{ .Values.word | b64enc }} {{ .Values.token }} {{ .Values.tag | default .Values.release }}")+
		configMap("template", "###ZARF_VAR_IN_TEMPLATE###"))
	e.write("db/values.yaml", "word: '###ZARF_VAR_IN_VALUES###'\ntag: '###ZARF_VAR_TAG###'\nrelease: '###ZARF_VAR_RELEASE###'\n###ZARF_VAR_BLOCK###\n")
	e.write("db/secret.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {word: "{{ .Variables.DB_PASSWORD | b64enc }}"}}`)
	source := filepath.Dir(e.write("db/zarf.yaml", `kind: ZarfPackageConfig
metadata: {name: shop}
variables: [{name: IN_VALUES}, {name: IN_TEMPLATE}, {name: DB_PASSWORD, default: change-me}, {name: TAG}, {name: BLOCK}, {name: RELEASE, default: two}]
components:
  - name: db
    required: true
    charts: [{name: db, namespace: $NS, localPath: chart, valuesFiles: [values.yaml], variables: [{name: API_TOKEN, path: token}]}]
    manifests: [{name: secret, namespace: $NS, files: [secret.yaml], template: true}]`))
	places := map[string]string{"IN_VALUES": "word", "API_TOKEN": "token", "IN_TEMPLATE": "ConfigMap/template.data.value", "DB_PASSWORD": "Secret/db.data.word"}
	deployWithout := func(omitted string) []string {
		args := []string{"deploy", source}
		for name := range places {
			if name != omitted {
				args = append(args, "--set", name+"=pl4nted")
			}
		}
		return args
	}
	e.ok(append(deployWithout(""), "--set", "RELEASE=one")...)

	fresh := e.otherMachine()
	for name, place := range places {
		said := fresh.exits(2, deployWithout(name)...).stderr
		assert.Contains(t, said, fmt.Sprintf("variable %s is not given, and so the deployed value at %s would be lost", name, place))
		assert.NotContains(t, said, "pl4nted")
	}
	assert.Empty(t, fresh.history())

	// An ordinary default may come back, a variable that was empty may stay so, and one may be emptied on purpose.
	fresh.ok(append(deployWithout("IN_TEMPLATE"), "--set", "IN_TEMPLATE=")...)
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte("pl4nted"))+" pl4nted two", e.value("values"))
	assert.Empty(t, e.value("template"))

	// A chart that cannot be rendered ahead is refused at its turn.
	e.write("db/chart/templates/more.yaml", `{{ if eq .Values.release "two" }}{{ fail "too early" }}{{ end }}`)
	definition, err := os.ReadFile(filepath.Join(source, "zarf.yaml"))
	require.NoError(t, err)
	e.write("db/zarf.yaml", string(definition)+"\n    actions: {onDeploy: {before: [{cmd: echo three, setVariables: [{name: RELEASE}]}]}}")
	assert.Contains(t, fresh.exits(1, deployWithout("IN_VALUES")...).stderr, "variable IN_VALUES is not given")
	assert.Contains(t, e.value("values"), "pl4nted two")
}

func TestASecretThatWasGivenIsMissedWhereverItLands(t *testing.T) {
	e := newEnv(t)
	source := filepath.Dir(e.write("moving/zarf.yaml", `kind: ZarfPackageConfig
metadata: {name: shop}
variables: [{name: WORD, sensitive: true}]
values: {files: [values.yaml]}
components:
  - {name: db, manifests: [{name: db, namespace: $NS, files: [db.yaml], template: true}]}
  - {name: web, manifests: [{name: web, namespace: $NS, files: [web.yaml]}]}
`))
	e.write("moving/values.yaml", "db: {password: ''}")
	e.write("moving/web.yaml", configMap("web", "1"))
	e.write("moving/db.yaml", configMap("db", "host=one ###ZARF_VAR_WORD### {{ .Values.db.password }}"))
	e.ok("deploy", source, "--components=db,web", "--set", "WORD=first-secret", "--set-values", "db.password=second-secret")

	e.write("moving/db.yaml", configMap("db", "host=two ###ZARF_VAR_WORD### {{ .Values.db.password }}"))
	e.otherMachine().ok("deploy", source, "--components=web")
	for _, command := range []string{"deploy", "diff"} {
		said := e.otherMachine().exits(2, command, source, "--components=db").stderr
		assert.Contains(t, said, "give --set WORD=VALUE")
		assert.Contains(t, said, "give --set-values db.password=VALUE")
	}
	assert.Equal(t, "host=one first-secret second-secret", e.value("db"))

	e.ok("deploy", source, "--components=db", "--set", "WORD=", "--set-values", "db.password=")
	e.otherMachine().ok("deploy", source, "--components=db")
	assert.Equal(t, "host=two  ", e.value("db"))
}

func TestARemovalTakesTheValuesOfAZarfConfig(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").withOnRemove("{before: [{template: true, cmd: 'echo removing {{ .Values.db.name }}'}]}")), "--set-values", "db.name=old")
	e.write("zarf-config.yaml", "package: {remove: {set_values: {db: {name: new}}}}")
	assert.Contains(t, e.ok("remove", "shop", "--yes").stderr, "| removing new")
}

func TestASchemaFetchesNothing(t *testing.T) {
	e := newEnv(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	e.write("web/chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0")
	const definition = "kind: ZarfPackageConfig\nmetadata: {name: shop}\ncomponents: [{name: web, required: true, charts: [{name: web, namespace: $NS, localPath: chart}]}]\n"
	ofChart, ofPackage := e.write("web/zarf.yaml", definition), e.write("web/own.yaml", definition+"values: {schema: chart/values.schema.json}")

	for _, target := range []string{server.URL + "/schema.json", "file://" + e.write("other.json", "{}")} {
		chart := filepath.Dir(e.write("web/chart/values.schema.json", fmt.Sprintf(`{"$ref": %q}`, target)))
		assert.Contains(t, e.exits(2, "install", "web", chart, "-n", e.ns).stderr, "external schema $ref resolution is not supported")
		assert.Contains(t, e.exits(2, "deploy", ofChart).stderr, "external schema $ref resolution is not supported")
		assert.Contains(t, e.exits(2, "deploy", ofPackage).stderr, "write one JSON schema that refers to no other file")
	}
	assert.Zero(t, requests.Load())
}
