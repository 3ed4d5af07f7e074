package app

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCIRun(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"": {"CI": "true", "GITHUB_REPOSITORY": "acme/shop"},
		"https://github.com/acme/shop/actions/runs/7": {"GITHUB_REPOSITORY": "acme/shop", "GITHUB_RUN_ID": "7", "GITHUB_RUN_ATTEMPT": "1"},
		"https://git.example/acme/shop/actions/runs/7/attempts/2": {
			"GITHUB_SERVER_URL": "https://git.example", "GITHUB_REPOSITORY": "acme/shop", "GITHUB_RUN_ID": "7", "GITHUB_RUN_ATTEMPT": "2",
		},
		"https://lab.example/acme/shop/-/jobs/9": {"CI_JOB_URL": "https://ci:hunter2@lab.example/acme/shop/-/jobs/9", "CI_PIPELINE_URL": "other"},
	} {
		assert.Equal(t, want, ciRun(func(name string) string { return env[name] }))
	}
}
