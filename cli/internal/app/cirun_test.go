package app

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

// environmentOf reads NAME=VALUE pairs with spaces between them.
func environmentOf(pairs string) environment {
	env := map[string]string{}
	for pair := range strings.SplitSeq(pairs, " ") {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return func(name string) string { return env[name] }
}

func TestCIRun(t *testing.T) {
	const azure = "TF_BUILD=True SYSTEM_COLLECTIONURI=https://dev.example/acme/ SYSTEM_TEAMPROJECT=a&b/c BUILD_BUILDID=7"
	for env, want := range map[string]string{
		"CI=true GITHUB_REPOSITORY=acme/shop BUILD_URL=https://other.example":                                    "",
		"GITHUB_REPOSITORY=acme/shop GITHUB_RUN_ID=7 GITHUB_RUN_ATTEMPT=1":                                       "https://github.com/acme/shop/actions/runs/7",
		"GITHUB_SERVER_URL=https://git.example GITHUB_REPOSITORY=acme/shop GITHUB_RUN_ID=7 GITHUB_RUN_ATTEMPT=2": "https://git.example/acme/shop/actions/runs/7/attempts/2",
		"CI_JOB_URL=https://ci:hunter2@lab.example/acme/shop/-/jobs/9?token=x CI_PIPELINE_URL=other":             "https://lab.example/acme/shop/-/jobs/9",
		"CI_JOB_URL=javascript:alert(1)":                                                    "",
		"CI_JOB_URL=https://lab.example/" + strings.Repeat("a", maxRunURL):                  "",
		"JENKINS_URL=https://ci.example/ BUILD_URL=https://ci.example/job/shop/7/":          "https://ci.example/job/shop/7/",
		"BUILDKITE=true BUILDKITE_BUILD_URL=https://kite.example/7 BUILDKITE_JOB_ID=e44f":   "https://kite.example/7#e44f",
		"BUILDKITE=true BUILDKITE_BUILD_URL=https://kite.example/7":                         "https://kite.example/7",
		"CIRCLECI=true CIRCLE_BUILD_URL=https://circle.example/7 JENKINS_URL=https://other": "https://circle.example/7",
		azure:                          "https://dev.example/acme/a&b%2Fc/_build/results?buildId=7",
		azure + " RELEASE_RELEASEID=3": "https://dev.example/acme/a&b%2Fc/_release?_a=release-summary&releaseId=3",
	} {
		assert.Equal(t, want, ciRun(environmentOf(env)), env)
	}
}

func TestPersonIsWhoSetTheJobOff(t *testing.T) {
	for env, want := range map[string]string{
		"GITHUB_ACTOR=login BUILD_USER=other":                                                     "/",
		"DECKLOG_ACTOR=oncall GITHUB_ACTIONS=true GITHUB_ACTOR=first":                             "oncall/DECKLOG_ACTOR",
		"DECKLOG_ACTOR=\t GITHUB_ACTIONS=true GITHUB_ACTOR=first":                                 "first/github",
		"GITHUB_ACTIONS=true GITHUB_ACTOR=first GITHUB_TRIGGERING_ACTOR=rerunner":                 "rerunner/github",
		"GITLAB_CI=true GITLAB_USER_LOGIN=oncall CI_COMMIT_AUTHOR=author":                         "oncall/gitlab",
		"GITLAB_CI=true GITLAB_USER_NAME=on\ncall":                                                "on call/gitlab",
		"JENKINS_URL=x BUILD_USER_ID=oncall GITHUB_ACTOR=login":                                   "oncall/jenkins",
		"JENKINS_URL=x BUILD_USER_ID=scmChange CHANGE_AUTHOR=author":                              "/",
		"BUILDKITE=true BUILDKITE_SOURCE=ui BUILDKITE_BUILD_CREATOR=oncall":                       "oncall/buildkite",
		"BUILDKITE=true BUILDKITE_SOURCE=webhook BUILDKITE_BUILD_CREATOR=author":                  "/",
		"BUILDKITE=true BUILDKITE_BUILD_CREATOR=first BUILDKITE_UNBLOCKER=approver":               "approver/buildkite",
		"CIRCLECI=true CIRCLE_USERNAME=oncall CIRCLE_PR_USERNAME=author":                          "oncall/circleci",
		"TF_BUILD=True BUILD_REQUESTEDFOR=first BUILD_STAGEREQUESTEDBY=rerunner":                  "rerunner/azure",
		"TF_BUILD=True BUILD_REQUESTEDFOR=oncall BUILD_STAGEREQUESTEDBY=" + azureService:          "oncall/azure",
		"TF_BUILD=True BUILD_SOURCEVERSIONAUTHOR=author BUILD_REQUESTEDFOR=" + azureService:       "/",
		"TF_BUILD=True BUILD_REQUESTEDFOR=first RELEASE_DEPLOYMENT_REQUESTEDFOR=release-approver": "release-approver/azure",
	} {
		actor := withPerson(events.Actor{User: "root", Host: "runner"}, environmentOf(env))
		assert.Equal(t, want, actor.Person+"/"+actor.ClaimedBy, env)
		assert.Equal(t, "root@runner", actor.Account())
	}
}
