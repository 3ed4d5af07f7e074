package e2e

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/sandbox/guarantee"
	"github.com/decklog/decklog/events"
)

// vanish loses the home of a runner that has been killed, and spares the next one the wait for its Lease.
func (e *env) vanish() {
	e.deleteHome()
	e.kubectl("delete", "lease", "--all", "-n", e.state)
}

// nextSteps returns what status advises, going by the cluster.
func (e *env) nextSteps() string {
	return strings.Join(decode[struct{ NextSteps []string }](e, e.ok("status", "shop", "--refresh", "-o", "json").stdout).NextSteps, "\n")
}

func TestFailurePolicyOfADeadRunnerWaitsForRightsAndOutlivesAKilledSettler(t *testing.T) {
	runner := newEnv(t).withStorage().withoutDaemon()
	runner.createNamespace(runner.ns)
	runner.installDaemon("--set", "image=unused,persistence.enabled=false,team.enabled=false,finish.enabled=false")
	runner.ok("deploy", runner.shop(config("one", "old")))
	db := app("db", "gated").with(claimNamed("data"))
	db.onDeploy = "{onFailure: [" + note("alarm") + "]}"
	runner.start("deploy", runner.shop(config("one", "new"), db), "--on-failure=rollback").awaitSaying("waiting for Deployment").kill()
	runner.vanish()
	claims := runner.claims()

	job := runner.job()
	assert.Contains(t, job.ok("deploy", job.shop(config("one", "newer")), "--dry-run").stderr, "first carries out its failure policy")
	job.ok("cancel", "shop")
	weak, daemon := runner.asInstalledDaemon()
	runner.await("the daemon to leave the work to others", func() bool { return strings.Contains(job.nextSteps(), "with more rights") })
	assert.Contains(t, job.status().Message, "may not create, delete, get, list, patch, watch configmaps in namespace "+runner.ns)
	weak.await("its work to be on record", weak.nothingUnfinished)
	daemon.kill()
	assert.Equal(t, map[string][]string{"one": {"superseded", "deployed"}, "db": {"failed"}}, runner.releases(), "nothing is half undone")

	killed := runner.job()
	killed.kubectl("delete", "lease", "--all", "-n", killed.state)
	killed.viaProxy().killAt([]string{"PUT", "sh.helm.release.v1.one.v3", "deployed"}, "recover", "shop")
	killed.vanish()

	last := runner.job()
	assert.Contains(t, last.ok("recover", "shop").stdout, "the deploy was rolled back")
	assert.Equal(t, "old", last.value("one"))
	assert.Equal(t, claims, last.claims())
	assert.NotContains(t, last.releases(), "db")
	assert.Equal(t, []string{"one Succeeded: one=Succeeded"}, last.recorded())
	assert.Contains(t, last.ok("recover", "shop").stderr, "Nothing is unfinished")
	assert.Empty(t, slices.Concat(killed.notes(), last.notes(), weak.notes()))
	assert.Contains(t, last.ok("rollback", "shop", "--yes").stdout, "shop is Ready")
	assert.Equal(t, "old", last.value("one"))
}

func TestDaemonUndoesADeadRunnersAtomicInstallAndKeepsItsData(t *testing.T) {
	runner := newEnv(t).withStorage().hurried().withoutDaemon()
	runner.createNamespace(runner.ns)
	runner.installDaemon("--set", "image=unused,persistence.enabled=false,team.enabled=false")
	runner.kubectl("create", "configmap", "earlier", "--from-literal=value=own")
	db := app("db", "gated").with(claimNamed("data") + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: earlier}, data: {value: chart}}\n")
	db.onDeploy = "{onFailure: [" + note("alarm") + "]}"
	source := runner.shop(db)
	pod, daemon := runner.asInstalledDaemon()
	runner.start("deploy", source, "--on-failure=rollback", "--take-ownership", "--force-conflicts").awaitSaying("waiting for Deployment").kill()
	runner.deleteHome()
	claims := runner.claims()

	job := runner.job()
	job.await("the daemon to undo the install", func() bool { return strings.Contains(job.nextSteps(), "run it yourself: echo alarm >> notes") })
	assert.Empty(t, runner.releases())
	assert.Empty(t, pod.notes())
	assert.Contains(t, job.nextSteps(), "restore their content yourself: ConfigMap "+runner.ns+"/earlier")
	assert.NotContains(t, daemon.stderr.String(), "level=WARN", "the chart's permissions suffice")

	// The checker accepts that undo, and no other.
	assert.Empty(t, guarantee.Check(pod.evidence()))
	for detail, plant := range map[string]func(editableEvidence){
		"which nobody had asked for":      func(f editableEvidence) { f.Writes[f.last("create", "sh.helm.release.v1.db.v1")].Agent = "Helm" },
		"undid another writer's revision": func(f editableEvidence) { f.Writes[f.last("create", "sh.helm.release.v1.db.v1")].Body = []byte("{}") },
		"another policy than was declared": func(f editableEvidence) {
			for i, e := range f.Events {
				f.Events[i].Data = bytes.ReplaceAll(e.Data, []byte(`"onFailure":"rollback"`), []byte(`"onFailure":"rollback","deleteData":true`))
			}
		},
	} {
		evidence := pod.evidence()
		plant(editableEvidence{evidence, pod})
		assert.True(t, slices.ContainsFunc(guarantee.Check(evidence), func(v guarantee.Violation) bool { return strings.Contains(v.Detail, detail) }), detail)
	}

	runner.openGate()
	job.ok("deploy", source, "--take-ownership")
	assert.Equal(t, claims, runner.claims())
}

func TestDeadRunnersRemovalGoesOnUpToItsFirstCommand(t *testing.T) {
	runner := newEnv(t).withStorage().withoutDaemon()
	db := config("db", "1").with(claimNamed("data")).withOnRemove("{before: [" + note("backup") + "]}")
	runner.ok("deploy", runner.shop(config("base", "1"), db, config("web", "1")))
	runner.viaProxy().killAt([]string{"DELETE", "configmaps/web"}, "remove", "shop", "--yes", "--components=web,db")
	runner.vanish()

	job := runner.job()
	assert.Contains(t, job.ok("recover", "shop").stdout, "the action db/before/1 is due")
	job.expect(events.PhaseRemovalFailed, events.ReasonInterrupted)
	assert.Equal(t, map[string][]string{"base": {"deployed"}, "db": {"deployed"}}, job.releases())
	assert.Len(t, job.claims(), 1)
	assert.Empty(t, job.notes())
	assert.Regexp(t, `to remove the rest: decklog remove shop .*--components db$`, runner.job().nextSteps())
}

func TestDeployAfterADeadRunnersRemovalLosesNoData(t *testing.T) {
	runner := newEnv(t).withStorage().withoutDaemon()
	source := runner.shop(config("db", "1").with(claimNamed("data")), config("web", "1"))
	runner.ok("deploy", source)
	claims := runner.claims()
	runner.viaProxy().killAt([]string{"DELETE", "configmaps/web"}, "remove", "shop", "--yes")
	runner.vanish()

	job := runner.job()
	assert.Contains(t, job.ok("deploy", source).stderr, "which is not continued")
	assert.Contains(t, job.ok("recover", "shop").stderr, "Nothing is unfinished")
	assert.Equal(t, claims, job.claims())
}
