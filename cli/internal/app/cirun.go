package app

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// environment looks variables up, as os.Getenv does.
type environment func(name string) string

// first returns the value of the first of some variables that is not blank.
func (env environment) first(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(env(name)); value != "" {
			return value
		}
	}
	return ""
}

// ciSystem says how to read the environment of one system's jobs.
type ciSystem struct {
	name string
	// signs are variables that only its jobs have. Those that name a person are often set elsewhere too, for a registry's login.
	signs []string
	// person returns who set the job off, and never a commit's author. run returns the job's URL. Either may be empty.
	person, run func(environment) string
}

var ciSystems = []ciSystem{
	{
		name: "github", signs: []string{"GITHUB_ACTIONS", "GITHUB_RUN_ID"}, run: githubRun,
		// In a re-run, GITHUB_ACTOR stays who started the first attempt.
		person: func(env environment) string { return env.first("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR") },
	},
	{
		name: "gitlab", signs: []string{"GITLAB_CI", "CI_JOB_URL", "CI_PIPELINE_URL"},
		person: func(env environment) string { return env.first("GITLAB_USER_LOGIN", "GITLAB_USER_NAME") },
		run:    func(env environment) string { return publicURL(env.first("CI_JOB_URL", "CI_PIPELINE_URL")) },
	},
	{name: "buildkite", signs: []string{"BUILDKITE", "BUILDKITE_BUILD_URL"}, person: buildkitePerson, run: buildkiteRun},
	{
		name: "circleci", signs: []string{"CIRCLECI", "CIRCLE_BUILD_URL"},
		person: func(env environment) string { return env.first("CIRCLE_USERNAME") },
		run:    func(env environment) string { return publicURL(env("CIRCLE_BUILD_URL")) },
	},
	{name: "azure", signs: []string{"TF_BUILD", "SYSTEM_COLLECTIONURI"}, person: azurePerson, run: azureRun},
	// Jenkins comes last, since JENKINS_URL is also how other systems' jobs find a Jenkins to call.
	{
		name: "jenkins", signs: []string{"JENKINS_URL", "JENKINS_HOME", "JENKINS_NODE_COOKIE"}, person: jenkinsPerson,
		run: func(env environment) string { return publicURL(env("BUILD_URL")) },
	},
}

// findCI returns the system whose job an environment is of.
func findCI(env environment) (system ciSystem, found bool) {
	i := slices.IndexFunc(ciSystems, func(s ciSystem) bool { return env.first(s.signs...) != "" })
	if i < 0 {
		return ciSystem{}, false
	}
	return ciSystems[i], true
}

// maxRunURL is far beyond the length of any job's URL.
const maxRunURL = 1024

// ciRun returns the URL of the CI job that an environment is of, or "".
func ciRun(env environment) string {
	system, found := findCI(env)
	if !found {
		return ""
	}
	if run := system.run(env); len(run) <= maxRunURL {
		return run
	}
	return ""
}

// publicURL returns a web address without the parts that may hold credentials, and "" for any other text.
func publicURL(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

func githubRun(env environment) string {
	id, repository := env("GITHUB_RUN_ID"), env("GITHUB_REPOSITORY")
	if id == "" || repository == "" {
		return ""
	}
	run := cmp.Or(env("GITHUB_SERVER_URL"), "https://github.com") + "/" + repository + "/actions/runs/" + id
	if attempt := env("GITHUB_RUN_ATTEMPT"); attempt != "" && attempt != "1" {
		run += "/attempts/" + attempt
	}
	return publicURL(run)
}

func buildkitePerson(env environment) string {
	unblocker := env.first("BUILDKITE_UNBLOCKER", "BUILDKITE_UNBLOCKER_EMAIL")
	// The creator of a build that a push started is taken from the commit, which can say anything.
	if unblocker != "" || env("BUILDKITE_SOURCE") == "webhook" {
		return unblocker
	}
	return env.first("BUILDKITE_BUILD_CREATOR", "BUILDKITE_BUILD_CREATOR_EMAIL")
}

func buildkiteRun(env environment) string {
	return publicURL(env("BUILDKITE_BUILD_URL") + "#" + env("BUILDKITE_JOB_ID"))
}

// azureService is the account that Azure Pipelines names where no person asked, as for a schedule.
const azureService = "Microsoft.VisualStudio.Services.TFS"

func azurePerson(env environment) string {
	for _, name := range []string{"RELEASE_DEPLOYMENT_REQUESTEDFOR", "BUILD_STAGEREQUESTEDBY", "BUILD_REQUESTEDFOR", "BUILD_REQUESTEDFOREMAIL"} {
		if person := env.first(name); person != "" && person != azureService {
			return person
		}
	}
	return ""
}

// azureRun builds the query itself, since the run's number is there.
func azureRun(env environment) string {
	collection, project := publicURL(env.first("SYSTEM_COLLECTIONURI", "SYSTEM_TEAMFOUNDATIONCOLLECTIONURI")), env("SYSTEM_TEAMPROJECT")
	base := strings.TrimSuffix(collection, "/") + "/" + url.PathEscape(project)
	switch release, build := env("RELEASE_RELEASEID"), env("BUILD_BUILDID"); {
	case collection == "" || project == "":
	case release != "":
		return base + "/_release?_a=release-summary&releaseId=" + url.QueryEscape(release)
	case build != "":
		return base + "/_build/results?buildId=" + url.QueryEscape(build)
	}
	return ""
}

// jenkinsTriggers are what the Build User Vars plugin gives as the user's id where no person started the build.
var jenkinsTriggers = []string{"timer", "scmchange", "remoterequest", "branchindexing", "anonymous"}

func jenkinsPerson(env environment) string {
	person := env.first("BUILD_USER_ID", "BUILD_USER")
	if slices.Contains(jenkinsTriggers, strings.ToLower(person)) {
		return ""
	}
	return person
}
