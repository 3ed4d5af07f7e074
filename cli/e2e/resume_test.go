package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResumeSkipsWhatAnotherHomesDeployHadFinished(t *testing.T) {
	runner := newEnv(t).withoutDaemon()
	one := app("one", "gated")
	one.onDeploy = "{before: [" + note("migrate") + `, {cmd: 'echo token >> notes; pwd', setVariables: [{name: PLACE}]}, ` +
		`{cmd: 'echo use >> notes; test -n "$ZARF_VAR_PLACE"'}, ` + note("seed") + `, {cmd: 'echo slow | tee -a notes; test -e fast || sleep 600'}], ` +
		"after: [" + note("announce") + "]}"
	// Each job has its own checkout, and an account with nothing at cluster scope.
	runner.asDeployer(func(string) bool { return true })
	newJob := func() (*env, string) {
		job := runner.job()
		kubeconfig, err := os.ReadFile(runner.kubeconfig)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(job.kubeconfig, kubeconfig, 0o600))
		return job, job.shop(one)
	}
	vanish := func(job *env) {
		job.pointAt(job.cluster)
		job.vanish()
	}

	first, source := newJob()
	deploy := first.start("deploy", source, "--resume").awaitSaying("| slow")
	deploy.kill()
	assert.Contains(t, deploy.stderr.String(), "there is nothing to resume")
	vanish(first)
	runner.job().ok("recover", "shop")

	second, source := newJob()
	second.write("fast", "")
	assert.Regexp(t, `skip .* has finished one/before/1\nrun .*one/before/2 runs again`, second.ok("deploy", source, "--resume", "--dry-run").stdout)
	assert.NotContains(t, second.ok("deploy", source, "--dry-run").stdout, "skip")
	second.start("deploy", source, "--resume").awaitSaying("waiting for Deployment").kill()
	assert.Equal(t, []string{"token", "use", "slow"}, second.notes(), "an output, what reads another output, and an unknown outcome")
	vanish(second)

	third, source := newJob()
	other := third.shop(one)
	third.write(filepath.Join(filepath.Base(other), "one.yaml"), "password: other")
	assert.Contains(t, third.ok("deploy", other, "--resume", "--dry-run").stderr, "had another source")
	third.openGate()
	assert.Contains(t, third.ok("deploy", source, "--resume").stderr, "skipping one/before/5")
	assert.Equal(t, []string{"token", "use", "announce"}, third.notes())
	assert.Equal(t, []string{"one/before/1 Skipped"}, third.tries("before/1"))
	assert.NotContains(t, string(third.secret().Data["decklog"]), "resumable")
}
