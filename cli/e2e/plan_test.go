package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestSavedPlanDeploysOnlyWhatWasReviewed(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1").with(configMap("old", ""))))
	next := config("one", "{{ .Values.word }}").with(configMap("random", "{{ randAlpha 9 }}") + configMap("seen", "{{ len (lookup `v1` `ConfigMap` `$NS` `outside`) }}"))
	next.values = "word: two"
	source, plan := e.shop(next), filepath.Join(e.dir, "shop.plan")
	assert.Contains(t, e.ok("diff", source, "--save", plan, "--force-conflicts").stdout, "value: (unknown)")

	runner := e.otherMachine().withoutDaemon()
	refused := func(source, because string, flags ...string) {
		t.Helper()
		assert.Contains(t, runner.exits(2, append([]string{"deploy", source, "--plan", plan, "--force-conflicts"}, flags...)...).stderr, because)
	}
	refused(e.shop(next.with(configMap("more", ""))), "the source: the chart of "+e.ns+"/one")
	other := next
	other.values = "word: three"
	refused(e.shop(other), "the values: those of release "+e.ns+"/one")
	refused(source, "this deploy has --force-conflicts --prune", "--prune")
	refused(e.source("other", next), "is for the package "+e.state+"/shop")
	e.edit("one", "edited")
	refused(source, "the objects in the cluster: ConfigMap "+e.ns+"/one")
	e.edit("one", "1")
	e.apply(configMap("outside", ""))
	refused(source, "renders ConfigMap seen otherwise")
	e.kubectl("delete", "configmap/outside")
	assert.Equal(t, []string{"deployed"}, e.releases()["one"])

	e.kubectl("label", "configmap/one", "not=concerned")
	runner.ok("deploy", source, "--plan", plan, "--force-conflicts")
	assert.Equal(t, "two", e.value("one"))
	content, err := os.ReadFile(plan)
	require.NoError(t, err)
	assert.Contains(t, runner.ok("history").stdout, "by the plan shop.plan (sha256:"+events.Hash(content)+")")
	refused(source, "it was at revision 1, and is at revision 2")

	e.vars = append(e.vars, "DECKLOG_DIGEST_KEY=ours")
	e.ok("diff", source, "--save", plan, "--force-conflicts")
	refused(source, "DECKLOG_DIGEST_KEY")
	definition := filepath.Join(source, "zarf.yaml")
	assert.Contains(t, e.exits(2, "diff", source, "--save", definition).stderr, "is not a saved plan")
	assert.Contains(t, e.exits(2, "deploy", source, "--plan", definition).stderr, "is not a saved plan")
	assert.Contains(t, e.exits(2, "deploy", source, "--plan", "").stderr, "needs a file's name")
}

func TestPlanStopsAChartThatRendersOtherwiseAtItsTurn(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	kinds := component{name: "kinds", crds: widgetCRD, objects: configMap("kinds", "{{ .Capabilities.APIVersions.Has `$NS.example.com/v1/Widget` }}") + widget("{}")}
	source := e.shop(kinds, config("last", "{{ len (lookup `v1` `ConfigMap` `$NS` `kinds`) }}"))
	shown := e.ok("diff", source, "--save", "plan").stdout
	assert.Contains(t, shown, "! unknown: it looks up ConfigMap "+e.ns+"/kinds")
	assert.Equal(t, 1, strings.Count(shown, "! "), "it sees the CRD coming")
	assert.Contains(t, e.exits(1, "deploy", source, "--plan", "plan").stdout, "renders ConfigMap last otherwise than for the plan")
	assert.Equal(t, []string{"configmap/kinds"}, e.objects())

	e.ok("diff", source, "--save", "plan")
	e.ok("deploy", source, "--plan", "plan")
}
