package app

import (
	"cmp"
	"net/url"
)

// ciRun returns the URL of the GitHub or GitLab job that an environment is of, or "".
func ciRun(getenv func(string) string) string {
	run := cmp.Or(getenv("CI_JOB_URL"), getenv("CI_PIPELINE_URL"))
	if id, repository := getenv("GITHUB_RUN_ID"), getenv("GITHUB_REPOSITORY"); id != "" && repository != "" {
		run = cmp.Or(getenv("GITHUB_SERVER_URL"), "https://github.com") + "/" + repository + "/actions/runs/" + id
		if attempt := getenv("GITHUB_RUN_ATTEMPT"); attempt != "" && attempt != "1" {
			run += "/attempts/" + attempt
		}
	}
	u, err := url.Parse(run)
	if err != nil {
		return ""
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}
