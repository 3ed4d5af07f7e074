package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/sandbox/guarantee"
	"github.com/decklog/decklog/events"
)

// chartOf writes a chart with one template, and returns its folder.
func (e *env) chartOf(c component) string {
	c.name = "vault"
	return filepath.Join(e.shop(c), c.name)
}

func TestOddPasswordsReachNoRecord(t *testing.T) {
	refused := component{objects: configMap("c", "", `labels: {l: "{{ .Values.password }}!"}`)}
	// With a CRD and a lookup, a chart cannot be tried ahead, and so fails on record.
	unparsed := component{crds: widgetCRD, objects: "{{ $_ := lookup `v1` `Pod` `$NS` `none` }}\n" + configMap("c", "") + "binaryData:\n  word: {{ .Values.password }}\n"}
	for name, tt := range map[string]struct {
		chart       component
		flag, value string
		cause       string
		secrets     []string
	}{
		"an integer": {refused, "--set", "48151623", "a valid label must be", []string{"48151623"}},
		"a float":    {refused, "--set-json", "27182818", "a valid label must be", []string{"27182818", "7182818e"}},
		"an alias":   {unparsed, "--set", "*Tr0ub4dor", "unknown anchor", []string{"Tr0ub4dor"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.sensitive = tt.secrets
			r := e.exits(1, "install", "shop", e.chartOf(tt.chart), "-n", e.ns, "--create-namespace", tt.flag, "password="+tt.value)
			assert.Contains(t, r.stderr, tt.cause)
			said := []result{r, e.ok("history", "-o", "json"), {stdout: e.kubectl("get", "secret", "-n", e.state, "-o",
				`go-template={{range .items}}{{range .data}}{{base64decode .}}{{end}}{{end}}`)}}
			e.expectNoLeakFromInstall(said, tt.secrets...)
		})
	}
}

// expectNoLeakFromInstall looks at some output, the Kubernetes Events and Helm's descriptions.
func (e *env) expectNoLeakFromInstall(results []result, secrets ...string) {
	e.awaitNoDaemon()
	results = append(results, result{stdout: e.kubectl("get", "events", "-n", e.state, "-o", "yaml")})
	for _, r := range results {
		assert.Contains(e, r.stdout+r.stderr, "[redacted]", "the failure is missing here, so this shows nothing")
	}
	revisions, err := e.helmStorage().ListReleases()
	assert.NoError(e, err)
	for _, r := range revisions {
		results = append(results, result{stdout: r.Info.Description})
	}
	for _, secret := range secrets {
		for _, r := range results {
			assert.NotContains(e, r.stdout+r.stderr, secret)
		}
	}
}

func TestCommandsPutNoCredentialsOnRecord(t *testing.T) {
	e := newEnv(t)
	e.sensitive = []string{"s1ashed-one", "s1ashed-two", "s1ashed-three", "wa1ted-for", "my5ql-word", "31415926", "1nside-a-dsn"}
	e.vars = append(e.vars, "MYSQL_PWD=my5ql-word", "DATABASE_URL=postgres://app:1nside-a-dsn@db/shop")
	source := e.shop(component{name: "one", onDeploy: `{
      before: [{cmd: 'echo https://ann:s1ashed-one/s1ashed-two@git.example/repo "$MIRROR" "$MYSQL_PWD" "$ZARF_VAR_PASSWORD" "${DATABASE_URL#*//}"; exit 1',
                env: ["MIRROR=https://ann:/s1ashed-three@git.example"]}],
      after: [{wait: {network: {protocol: http, address: "ann:wa1ted-for@127.0.0.1:1/healthz"} } }]}`})
	r := e.exits(1, "deploy", source, "--set", "password=31415926")
	assert.Contains(t, r.stderr, "git.example/repo")
	e.expectNoLeak([]result{r}, e.sensitive...)
}

func TestCheckerFindsASecretInAnyOfItsForms(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1")))
	e.awaitNoDaemon()
	say := func(text string) func(editableEvidence) {
		return func(f editableEvidence) { f.add("", events.RecoveryBlocked{Message: text}) }
	}
	for secret, plant := range map[string]func(editableEvidence){
		"16180339":      say(fmt.Sprint(16180339.0)),
		`say "friend"`:  say(`got say "friend"`),
		"in-the-record": func(f editableEvidence) { f.Secrets[0].Data["other"] = []byte("in-the-record") },
	} {
		evidence := e.evidence()
		evidence.Sensitive = append(evidence.Sensitive, secret)
		plant(editableEvidence{evidence, e})
		assert.True(t, slices.Contains(brokenIn(guarantee.Check(evidence)), guarantee.NoSecrets), secret)
	}
}

func TestWhatADiffMasksIsOnNoScreenAndInNoEvent(t *testing.T) {
	const text = "requirepass f0rm-1\n<password>f0rm-2</password>\ntool --password f0rm-3\n{\"access_token\":\"f0rm-4\"}\n" +
		"-----BEGIN PRIVATE KEY-----\nf0rm-5\n-----END PRIVATE KEY-----\nDB_PASSWORD=f0rm-6\n"
	const instruction = "export PASSWORD=$(kubectl get secret db) URL=postgres://db"
	e := newEnv(t).withoutDaemon()
	files := map[string]string{
		"templates/NOTES.txt":   text + instruction,
		"templates/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {url: 'postgres://db/shop'} }",
		"templates/cm.yaml":     fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {file: %q} }", text),
		"templates/pod.yaml": "{apiVersion: v1, kind: PodTemplate, metadata: {name: p}, template: {spec: {containers: " +
			"[{name: c, image: 'web:1', args: [--password, f0rm-7], env: [{value: f0rm-8, name: API_TOKEN}]}]} } }",
	}
	e.createNamespace(e.ns)
	for _, flag := range []string{"--dry-run=server", "--dry-run=none"} {
		printed := e.ok(e.installFiles(files, flag)...).stdout
		assert.Contains(t, printed, instruction)
		assert.NotContains(t, printed, "f0rm")
	}
	assert.Contains(t, e.ok(e.installFiles(files, "--dry-run=server", "--hide-secret=false")...).stdout, "[--password, f0rm-7]")

	failing := component{name: "one", onDeploy: fmt.Sprintf("{before: [{cmd: 'cat %s; exit 1'}]}", e.write("output", text+"token: expired\n"))}
	said := e.exits(1, "deploy", e.source("failing", failing)).stderr
	for _, shown := range []string{said, e.export()} {
		assert.Contains(t, shown, "token: expired")
		assert.NotContains(t, shown, "f0rm")
	}
}
