package source

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/source/oncreate"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// withOnCreate returns a package whose onCreate is on line 10.
func withOnCreate(set string) files {
	return files{"zarf.yaml": oneChart + "    actions: {onCreate: " + set + "}\n"}
}

// allowCreate returns options under which onCreate runs with no cluster, and what it shows.
func allowCreate(t *testing.T) (Options, *[]string) {
	var lines []string
	return Options{TempDir: t.TempDir(), OnCreate: &oncreate.Options{
		Notice: func(line string) { lines = append(lines, line) },
		Access: cluster.Access{Kubeconfig: filepath.Join(t.TempDir(), "none")},
	}}, &lines
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func TestOnCreateRunsAroundTheReadingOfItsComponent(t *testing.T) {
	out := t.TempDir()
	dir := files{"zarf.yaml": header + `  - name: web
    required: true
    charts: [{name: web, namespace: shop, localPath: chart, valuesFiles: [made.yaml], values: [{sourcePath: .b, targetPath: .b}]}]
    files: [{source: made.yaml, target: ` + out + `/file}, {source: made, target: ` + out + `/folder}]
    scripts: {prepare: [mkdir made && cp made.yaml made/inner]}
    actions:
      onCreate:
        defaults: {env: [WORD=first]}
        before: [{cmd: 'echo "a: $WORD" > made.yaml'}]
        after: [{cmd: rm -r made.yaml made}]
  - {name: other, actions: {onCreate: {before: [{cmd: exit 1}]}}}
  - {name: last, required: true, import: {path: sub}}
values: {files: [sub/deep/package.yaml]}
`,
		"sub/zarf.yaml": header + "  - {name: last, actions: {onCreate: {defaults: {dir: deep}, after: [{cmd: 'echo \"b: last\" > package.yaml'}]}}}\n",
		"sub/deep/keep": "",
	}.write(t)
	opts, _ := allowCreate(t)
	pkg, _, err := loadWithWarnings(t.Context(), dir, opts)
	require.NoError(t, err)

	chart, err := pkg.Components[0].Charts[0].Bound(&pkg.Scope)
	require.NoError(t, err)
	assert.Equal(t, spec.Values{"a": "first", "b": "last"}, chart.Values)
	assert.NoFileExists(t, filepath.Join(dir, "made.yaml"))
	require.NoError(t, pkg.Components[0].PlaceFiles(&pkg.Scope))
	assert.Equal(t, "a: first\n", readFile(t, out, "file"))
	assert.Equal(t, "a: first\n", readFile(t, out, "folder/inner"))
	pkg.Close()
	assert.Empty(t, entriesIn(t, opts.TempDir))
}

func TestOnCreateNeedsConsent(t *testing.T) {
	dir := withOnCreate("{defaults: {env: [A=b]}, before: [{cmd: touch ran, description: harmless}], after: [{cmd: touch ran}]}").write(t)
	_, _, err := loadWithWarnings(t.Context(), dir, Options{})
	require.ErrorContains(t, err, "zarf.yaml:10: the source has onCreate actions, which run only if asked")

	refusal := errors.New("no")
	opts, _ := allowCreate(t)
	opts.OnCreate.Confirm = func(steps []events.Step) error {
		require.Len(t, steps, 2)
		assert.Equal(t, "web/onCreate/before/1", steps[0].ID)
		assert.Equal(t, &events.Action{Description: "harmless", Cmd: "touch ran", Env: []string{"A=b"}}, steps[0].Action)
		return refusal
	}
	_, _, err = loadWithWarnings(t.Context(), dir, opts)
	assert.ErrorIs(t, err, refusal)
	assert.NoFileExists(t, filepath.Join(dir, "ran"))
}

func TestOnCreateShowsAndRecordsNoSecret(t *testing.T) {
	t.Setenv("API_TOKEN", "from-the-environment")
	const cmd = `echo "###ZARF_PKG_TMPL_PASSWORD###" $API_TOKEN | tee out`
	dir := withOnCreate("{before: [{cmd: '" + cmd + "'}, {cmd: echo muted, description: quietly, mute: true}]}").write(t)
	opts, lines := allowCreate(t)
	opts.CreateSet = map[string]string{"PASSWORD": password}
	opts.OnCreate.Confirm = func(steps []events.Step) error {
		assert.Equal(t, cmd, steps[0].Action.Cmd)
		return nil
	}
	pkg, _, err := loadWithWarnings(t.Context(), dir, opts)
	require.NoError(t, err)

	assert.Equal(t, password+" from-the-environment\n", readFile(t, dir, "out"))
	assert.Equal(t, []string{"    | [redacted] [redacted]", "  web/onCreate/before/2: quietly"}, (*lines)[1:])
	assert.NotContains(t, (*lines)[0], password)
	assert.NotContains(t, string(pkg.Definition.Components[0].Spec), password)
}

func TestOnCreateMasksASecretOfSeveralLines(t *testing.T) {
	source := withOnCreate("{before: [{cmd: cat settings}]}")
	source["settings"] = "password: |\n  in-a-block\n"
	opts, lines := allowCreate(t)
	_, _, err := loadWithWarnings(t.Context(), source.write(t), opts)
	require.NoError(t, err)
	assert.Equal(t, []string{"    | password: |", "    |   [redacted]"}, (*lines)[1:])
}

func TestAFailingOnCreateAction(t *testing.T) {
	for action, want := range map[string]struct{ tries, cause string }{
		"{cmd: 'echo >> tries; exit 3', maxRetries: 2}":                       {"\n\n\n", "exit status 3"},
		"{cmd: 'echo >> tries; sleep 30', maxRetries: 2, maxTotalSeconds: 1}": {"\n", "timed out after 1s"},
	} {
		dir := withOnCreate("{before: [" + action + "], after: [{cmd: touch ran}], onFailure: [{cmd: touch ran}]}").write(t)
		opts, _ := allowCreate(t)
		_, _, err := loadWithWarnings(t.Context(), dir, opts)
		require.ErrorIs(t, err, oncreate.ErrActionFailed)
		assert.Regexp(t, "zarf.yaml:10: onCreate action failed: echo .*: "+want.cause+"; nothing was deployed$", err.Error())
		assert.Equal(t, want.tries, readFile(t, dir, "tries"))
		assert.NoFileExists(t, filepath.Join(dir, "ran"))
		assert.Empty(t, entriesIn(t, opts.TempDir))
	}
}

func TestACancelEndsAnOnCreateCommand(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	opts, _ := allowCreate(t)
	opts.OnCreate.Notice = func(line string) {
		if line == "    | started" {
			cancel()
		}
	}
	_, _, err := loadWithWarnings(ctx, withOnCreate("{before: [{cmd: 'echo started; sleep 3000', maxRetries: 9}]}").write(t), opts)
	assert.ErrorIs(t, err, context.Canceled)
	assert.NotErrorIs(t, err, oncreate.ErrActionFailed)
}

func TestOnCreateSeesOnlyTheDeploysCluster(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	dir := files{"kubeconfig": `{current-context: other, clusters: [{name: a, cluster: {server: "` + server.URL + `"}}],
contexts: [{name: chosen, context: {cluster: a}}, {name: other, context: {cluster: a}}]}`}.write(t)
	t.Setenv("KUBECONFIG", filepath.Join(dir, "kubeconfig"))

	source := withOnCreate(`{before: [{cmd: 'grep context: "$KUBECONFIG" || echo none', description: look},
      {wait: {network: {protocol: http, address: "` + strings.TrimPrefix(server.URL, "http://") + `"}}}]}`)
	opts, lines := allowCreate(t)
	opts.OnCreate.Access = cluster.Access{Context: "chosen"}
	source.load(t, opts)
	assert.Contains(t, *lines, "    | current-context: chosen")

	opts.OnCreate.Access.Context = "misspelt"
	source.load(t, opts)
	assert.Contains(t, *lines, "    | none")
	assert.Contains(t, withOnCreate("{before: [{wait: {cluster: {kind: pod}}}]}").fail(t, opts), "misspelt")
}

func TestBadOnCreateActions(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	opts, lines := allowCreate(t)
	for action, want := range map[string]string{
		"{cmd: a, setVariables: [{name: A}]}": "an onCreate action cannot set variables or values",
		"{cmd: a, template: true}":            "an onCreate action cannot be a template",
		"{description: a}":                    "the action does nothing",
		"{cmd: ./zarf version}":               "the onCreate action cannot run",
	} {
		assert.Contains(t, withOnCreate("{before: [{cmd: echo}], after: ["+action+"]}").fail(t, opts), "zarf.yaml:10: "+want)
	}
	assert.Empty(t, *lines, "nothing has run")
}
