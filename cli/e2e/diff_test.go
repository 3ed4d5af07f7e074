package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/diff"
)

func (e *env) diff(args ...string) view.Diff {
	e.Helper()
	return decode[view.Diff](e, e.ok(append([]string{"diff", "-o", "json"}, args...)...).stdout)
}

// outline lists a diff's objects and fields, one a line.
func (e *env) outline(d view.Diff) (lines []string) {
	for _, r := range d.Releases {
		lines = append(lines, fmt.Sprint(r.Action, " ", r.Release.Name))
		for _, o := range r.Objects {
			lines = append(lines, strings.ReplaceAll(fmt.Sprint(o.Action, " ", o.Object.Kind, " ", o.Object.Name), e.ns, "NS"))
			if o.Action == diff.Change {
				lines = append(lines, fieldLines(o.Fields)...)
			}
		}
		for _, hook := range r.Hooks {
			lines = append(lines, hook.Event+" "+hook.Object.Name)
		}
	}
	return lines
}

func fieldLines(fields []diff.Field) (lines []string) {
	for _, f := range fields {
		values := strings.Join(strings.Fields(fmt.Sprintf("%s %s %s", f.Before, f.After, f.Manager)), " ")
		lines = append(lines, strings.TrimRight(fmt.Sprintf("  %s %s %s", f.Action, f.Path, values), " "))
	}
	return lines
}

// withoutAddress is a Service whose address the server fills in, although the chart sets it.
const withoutAddress = "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: '', ports: [{port: 80}]} }\n"

func TestDiffShowsWhatADeployThenDoes(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	web := app("web", "one").with(normalized + configMap("old", "") + configMap("precious", "", "annotations: {helm.sh/resource-policy: keep}"))
	first := e.shop(web, config("db", "1"), component{name: "kinds", objects: widgetCRD}.withOnRemove("{before: [{cmd: echo bye}]}"))
	assert.Equal(t, []string{
		"install web", "add Namespace NS", "add LimitRange one", "add Secret one", "add ConfigMap web", "add ConfigMap old", "add ConfigMap precious",
		"add Deployment web", "install db", "add ConfigMap db", "install kinds", "add CustomResourceDefinition widgets.NS.example.com",
	}, e.outline(e.diff(first)))
	assert.Empty(t, e.kubectl("get", "namespace", e.ns, e.state, "--ignore-not-found")+e.export("--all-clusters"), "it writes nothing")

	e.ok("deploy", first)
	e.kubectl("set", "env", "deployment/web", "THEIRS=1")
	e.kubectl("rollout", "status", "deployment/web") // a release that is not ready would be deployed again
	assert.Equal(t, "No changes.\n", e.otherMachine().ok("diff", first, "--exit-code").stdout)

	web = app("web", "two").with(normalized + hookJob("migrate", "ok", "pre-upgrade", "hook-succeeded") + hookJob("setup", "ok", "pre-install", "hook-succeeded"))
	web.objects = strings.Replace(web.objects, "image: two}", "image: two}, {name: side, image: ok}", 1)
	second := e.shop(web, config("db", "1"))
	assert.Contains(t, e.exits(1, "diff", second, "--exit-code").stdout, "dropped from the package; --prune removes it")
	shown := e.diff(second, "--prune")
	assert.Equal(t, []string{
		"upgrade web", "change ConfigMap web", `  change data.value "one" "two"`, "change Deployment web",
		`  change spec.template.spec.containers[name=main].image "one" "two"`,
		`  add spec.template.spec.containers[name=side] { "image": "ok", "name": "side" }`,
		"delete ConfigMap old", "keep ConfigMap precious", "pre-upgrade migrate",
		"leave db", "prune kinds", "delete CustomResourceDefinition widgets.NS.example.com", "keep Namespace NS",
	}, e.outline(shown))
	assert.Equal(t, []diff.Command{{Step: "kinds/before/1", Title: "echo bye"}}, shown.Commands)
	assert.Contains(t, e.ok("diff", second, "--prune", "-o", "markdown").stdout, "! CustomResourceDefinition "+e.widgets()+": DATA LOSS: every Widget")
	assert.Contains(t, e.ok("diff", second, "--color", "always").stdout, "\x1b[32m+     data.value: two\x1b[0m")

	e.ok("deploy", second, "--prune")
	e.ok("diff", second, "--prune", "--exit-code")
	e.exits(2, "diff", "absent", "--exit-code")
	e.viaProxy().refuse(http.StatusForbidden, "/deployments/web")
	e.exits(2, "diff", second, "--exit-code")
}

func TestDiffWarnsOfWhatWouldFailOrLoseData(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	fixed := "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed}, immutable: true, data: {a: %q} }\n"
	install := func(objects string, args ...string) []string {
		return append([]string{"install", "web", e.chartOf(component{name: "web", objects: objects}), "-n", e.ns, "--create-namespace"}, args...)
	}
	e.ok(install(app("web", "one").objects + claim() + scaled("idle") + withoutAddress + fmt.Sprintf(fixed, "1"))...)
	e.edit("web", "edited")
	e.apply(configMap("theirs", ""))

	next := strings.ReplaceAll(app("web", "one").objects, "app: web", "app: shop") + configMap("theirs", "") + fmt.Sprintf(fixed, "2") + rejected
	shown := e.exits(1, install(next, "--diff", "--exit-code")...).stdout
	for _, want := range []string{
		`PersistentVolumeClaim \S+/data.*stored data; --delete-data`, `Deployment \S+\n! +IMMUTABLE: spec.selector cannot`, `ConfigMap \S+/fixed\n! +IMMUTABLE: data cannot`,
		`ConfigMap \S+/web\n! .*--force-conflicts.*\n- +data.value: edited\n\+ +data.value: one\n +\(the cluster's value is from kubectl-patch, at`,
		`ConfigMap \S+/theirs\n! .*--take-ownership`, `Service \S+/rejected\n! +the server refuses it`,
	} {
		assert.Regexp(t, want, shown)
	}
	assert.Equal(t, []string{"deployed"}, e.releases()["web"])
	e.exits(2, install(next, "--exit-code")...)

	// One who may only read gets the same, less what only the server knows.
	reader := e.reader()
	assert.Regexp(t, `(?s)data.value: edited.*IMMUTABLE: spec.selector cannot.*DATA LOSS`, reader.ok(install(next, "--diff", "--delete-data")...).stdout)
	e.kubectl("scale", "deployment/idle", "--replicas=0")
	assert.Equal(t, []string{"Edited web", `  change data.value "one" "edited" kubectl-patch`, "Edited idle", "  change spec.replicas 1 0"}, reader.drift())
}

func TestDiffSaysWhatOnlyAnActionWillTell(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	uses := config("uses", "###ZARF_VAR_HOST###")
	uses.onDeploy = "{before: [{cmd: 'touch ran; echo db.example', setVariables: [{name: HOST}]}]}"
	source := e.shop(uses, config("other", "1"))
	e.ok("deploy", source)
	require.NoError(t, os.Remove(filepath.Join(e.dir, "ran")))

	shown := e.diff(source, "--save", "plan")
	assert.Equal(t, []string{"upgrade uses", "change ConfigMap uses", `  change data.value "db.example" "(unknown)"`, "leave other"}, e.outline(shown))
	assert.Contains(t, shown.Releases[0].Unknown, "output of an action")
	assert.NoFileExists(t, filepath.Join(e.dir, "ran"))
	e.ok("deploy", source, "--plan", "plan")
}

func TestNoSecretShowsInAnyComparison(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.sensitive = []string{"first-variable", "second-variable", "first-password", "second-password", "edited-by-hand"}
	version := func(word string) []string {
		c := config("one", "say ###ZARF_VAR_WORD###").with(configMap("two", "login as me/{{ .Values.db.password }}") + `---
{apiVersion: v1, kind: Secret, metadata: {name: one}, stringData: {word: {{ .Values.db.password }} } }
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: keyed}, data: { {{ .Values.db.password }}: x} }
` + deployment("one", "'###ZARF_VAR_WORD###/ok:{{ .Values.db.password }}'"))
		c.values = "db: {password: " + word + "-password}"
		source := e.shop(c)
		definition, err := os.ReadFile(filepath.Join(source, "zarf.yaml"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(source, "zarf.yaml"), append(definition, "variables: [{name: WORD, sensitive: true}]\n"...), 0o600))
		return []string{source, "--set", "WORD=" + word + "-variable"}
	}
	var shown []string
	show := func(args ...string) {
		r := e.ok(args...)
		shown = append(shown, r.stdout, r.stderr)
	}
	first, second := version("first"), version("second")
	show(append([]string{"diff"}, first...)...)
	show(append([]string{"deploy"}, first...)...)
	show(append([]string{"diff", "--save", "plan", "-o", "json"}, second...)...)
	assert.Contains(t, shown[4], `"before": "say [redacted]"`)
	show(append([]string{"deploy", "--plan", "plan"}, second...)...)
	show("diff", "shop", "--from", "1", "--full", "-o", "markdown")
	e.edit("one", "other")
	e.kubectl("patch", "secret/one", "-p", `{"stringData": {"word": "edited-by-hand"}}`)
	show("drift", "--repair", "--yes")
	show("rollback", "shop", "--yes")

	// Once Helm has rewritten its record, nothing says where the variables are.
	last, err := e.helmStorage().Last("one")
	require.NoError(t, err)
	require.NoError(t, e.helmStorage().Update(last))
	e.edit("one", "other")
	assert.Equal(t, []string{"Edited one", `  change data.value "[redacted]" "[redacted]" kubectl-patch`}, e.drift())
	show(append([]string{"diff"}, second...)...)
	show("remove", "shop", "--yes")
	show("log", "-o", "json")
	show("history", "-o", "html")
	plan, err := os.ReadFile(filepath.Join(e.dir, "plan"))
	require.NoError(t, err)
	for _, secret := range e.sensitive {
		assert.NotContains(t, strings.Join(shown, "")+string(plan), secret)
	}
}
