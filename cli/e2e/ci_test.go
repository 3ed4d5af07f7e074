package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// recipeJob is a job of GitHub Actions or of GitLab CI.
type recipeJob struct {
	Steps []struct{ Run, If string }

	Script      []string
	AfterScript []string `json:"after_script"`
}

// script returns the job's commands. Those that always run come last, and the job fails if any command does.
func (j recipeJob) script() string {
	main, always := j.Script, j.AfterScript
	for _, step := range j.Steps {
		if step.If == "always()" {
			always = append(always, step.Run)
		} else {
			main = append(main, step.Run)
		}
	}
	return "(set -e\n" + strings.Join(main, "\n") + "\n)\nstatus=$?\nset -e\n" + strings.Join(always, "\n") + "\nexit $status"
}

// pipeline runs the jobs of one of the recipes in docs/guides/ci.md.
type pipeline struct {
	*env
	jobs map[string]recipeJob
	ran  map[string]bool
}

func (e *env) pipeline(recipe int) *pipeline {
	page, err := os.ReadFile("../../docs/guides/ci.md")
	require.NoError(e, err)
	text := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)[recipe][1]
	var workflow struct{ Jobs map[string]recipeJob }
	require.NoError(e, yaml.Unmarshal(text, &workflow))
	if workflow.Jobs == nil {
		require.NoError(e, yaml.Unmarshal(text, &workflow.Jobs))
	}
	e.newSigningKey()
	e.writeWrapper()
	p := &pipeline{e, workflow.Jobs, map[string]bool{}}
	e.Cleanup(func() { assert.ElementsMatch(e, slices.Collect(maps.Keys(p.jobs)), slices.Collect(maps.Keys(p.ran))) })
	return p
}

// begin starts a job on a new runner, in a checkout.
func (p *pipeline) begin(job, checkout string) *process {
	p.ran[job] = true
	key, err := os.ReadFile(filepath.Join(p.dir, "key"))
	require.NoError(p, err)
	signers, err := os.ReadFile(filepath.Join(p.dir, "allowed_signers"))
	require.NoError(p, err)
	require.NoError(p, os.WriteFile(filepath.Join(checkout, "allowed_signers"), signers, 0o600))
	runner := p.otherMachine()
	keyFile := filepath.Join(p.dir, "key") // GitLab makes the file, and on GitHub a step does
	if p.jobs[job].Steps != nil {
		keyFile = filepath.Join(runner.dir, "signing-key")
	}
	runner.vars = append(slices.Clone(p.vars), "PATH="+p.dir+"/bin:"+os.Getenv("PATH"), "SIGNING_KEY="+string(key), "DECKLOG_SIGNING_KEY="+keyFile)
	shell := runner.prepare("sh", "-c", p.jobs[job].script())
	shell.cmd.Dir = checkout
	return shell.begin()
}

func TestTheRecipeWithATeamsHistoryRunsAsWritten(t *testing.T) {
	t.Parallel()
	e := envWith(t, plain, "")
	p, good := e.pipeline(0), e.shop(config("one", "1"))
	e.startTeamWith([]string{"DECKLOG_SIGNING_KEY=" + filepath.Join(e.dir, "key")})
	p.begin("deploy", good).exits(0)
	hanging := p.begin("deploy", e.shop(config("one", "2"), app("two", "gated"))).awaitSaying("waiting for Deployment")
	p.begin("cancel", good).exits(0)
	hanging.exits(1)
	assert.Contains(t, p.begin("audit", good).exits(1).stdout, "Cancelled")
	p.begin("rollback", good).exits(0)
	assert.NotContains(t, p.begin("rollback", good).exits(0).stderr, "returns to", "a package that is Ready stays")
	assert.Equal(t, "1", e.value("one"))
	assert.Equal(t, 7, strings.Count(p.begin("audit", good).exits(0).stdout, "ci@example.com"), "the installer, the daemon and each job that wrote have signed")
}

func TestTheRecipeWithArtifactsRunsAsWritten(t *testing.T) {
	e := newEnv(t)
	e.vars = nil
	p, checkout := e.pipeline(1), e.shop(config("one", "1"))
	p.begin("deploy", checkout).exits(0)
	assert.Contains(t, p.begin("audit", checkout).exits(0).stdout, "the noted head: agrees")
}
