package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
)

// describeTheirs returns the fields of the ConfigMap "theirs" that a release would change.
func (e *env) describeTheirs() string {
	return e.jsonpath("configmap/theirs", "{.metadata.uid} {.metadata.labels} {.metadata.annotations} {.data}")
}

func TestUndoingGivesAnAdoptedObjectBack(t *testing.T) {
	t.Parallel()
	const (
		ofAnother = "annotations: {meta.helm.sh/release-name: other, meta.helm.sh/release-namespace: $NS}, labels: {app.kubernetes.io/managed-by: Helm}"
		adopting  = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, labels: {chart: x} }, data: {value: new, more: new} }\n"
	)
	for name, c := range map[string]struct {
		metadata            string
		upgrade, kill, keep bool
	}{
		"a first install":       {},
		"an upgrade":            {upgrade: true},
		"another release's":     {metadata: ofAnother},
		"one marked beforehand": {metadata: strings.Replace(ofAnother, "other", "shop", 1), upgrade: true},
		"one to keep":           {keep: true},
		"after a kill":          {kill: true},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t).withoutDaemon()
			e.createNamespace(e.ns)
			e.kubectl("create", "-f", e.write("theirs.yaml", configMap("theirs", "old", c.metadata)))
			before := e.describeTheirs()
			if c.upgrade {
				e.ok(e.install("shop", config("one", "1"))...)
			}

			adopting := adopting
			if c.keep {
				adopting = strings.Replace(adopting, "labels:", "annotations: {helm.sh/resource-policy: keep}, labels:", 1)
			}
			if c.kill {
				e.start(e.install("shop", app("one", "gated").with(adopting), "--take-ownership", "--atomic")...).awaitSaying("waiting for Deployment").kill()
				assert.Equal(t, "new", e.value("theirs"))
				e.ok("recover")
			} else {
				e.exits(1, e.install("shop", config("one", "2").with(adopting+rejected), "--take-ownership", "--atomic")...)
			}
			assert.Equal(t, before, e.describeTheirs())

			e.ok(e.install("shop", config("one", "3"))...)
			e.ok("remove", "shop", "--yes")
			assert.Equal(t, before, e.describeTheirs(), "nothing later takes it either")
		})
	}
}

func TestAdoptedObjectSurvivesARollbackAndGoesWithARemoval(t *testing.T) {
	e := newEnv(t)
	e.ok(e.install("shop", config("one", "1"))...)
	e.apply(configMap("theirs", "old"))
	adopt := e.install("shop", config("one", "2").with(configMap("theirs", "new")), "--take-ownership")
	e.ok(adopt...)

	e.ok("rollback", "shop", "--yes")
	assert.NotContains(t, e.describeTheirs(), "meta.helm.sh")

	e.ok(adopt...)
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}

func TestLongHistoryIsTrimmedOnlyAfterAWarning(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	deploy := func(value int, flags ...string) result {
		return e.ok(e.install("shop", config("one", strconv.Itoa(value)), flags...)...)
	}
	e.helmInstall(e.install("shop", config("one", "by Helm"))[2], nil)
	for range 14 {
		last, err := e.helmStorage().Last("shop")
		require.NoError(t, err)
		last.Info.Status = release.StatusSuperseded
		require.NoError(t, e.helmStorage().Update(last))
		e.redeployAsHelm("shop")
	}

	assert.Contains(t, deploy(1, "--dry-run").stderr, "has 15 revisions")
	assert.Contains(t, deploy(1).stderr, "--history-max")
	assert.Len(t, e.releases()["shop"], 16)
	e.vars = append(e.vars, "HELM_MAX_HISTORY=0")
	assert.NotContains(t, deploy(2).stderr, "--history-max")
	assert.Len(t, e.releases()["shop"], 17)

	deploy(3, "--history-max=2")
	assert.Len(t, e.releases()["shop"], 4)
	_, err := e.helmStorage().Get("shop", 15)
	assert.NoError(t, err, "the last revision before decklog stays")
	_, err = e.helmStorage().Get("shop", 16)
	assert.NoError(t, err, "so does the last that had been seen healthy when the deploy began")
	deploy(4, "--history-max=2")
	_, err = e.helmStorage().Get("shop", 16)
	assert.Error(t, err, "until no rollback would choose it")
}
