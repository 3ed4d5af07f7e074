package e2e

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
)

func TestADiffForeseesAGitPushThatWouldFail(t *testing.T) {
	e := newEnv(t).asEnclave()
	e.commit("first")
	repos := e.commit("second")
	whole := e.archive(built{repos: repos})
	e.runGit("clone", "--template=", "--depth=1", "file://"+repos[upstream], "shallow")
	shallow := e.archive(built{repos: map[string]string{upstream: filepath.Join(e.dir, "shallow")}})
	e.runGit("-C", "config", "reset", "--hard", "HEAD~")
	rewritten := e.archive(built{version: "2", repos: e.commit("another second")})

	assert.Regexp(t, "would fail: the package holds a shallow clone", e.ok("diff", shallow).stderr)
	assert.Empty(t, e.refs())
	assert.Contains(t, e.exits(1, "deploy", shallow).stdout, "the package holds a shallow clone")

	e.ok("deploy", whole)
	before := e.refs()
	assert.Regexp(t, "would fail: the server has refs/heads/main at .* decklog forces no push", e.ok("diff", rewritten).stderr)
	assert.Equal(t, before, e.refs())
}

func TestAServersRefusalKeepsItsTextButNoPassword(t *testing.T) {
	e := newEnv(t).asEnclave()
	archive := e.archive(built{images: []zarfpkg.Image{image("one:1", 0)}, repos: e.commit("first")})
	for _, s := range []*server{e.registry, e.git} {
		s.handle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodPost {
				http.Error(w, "over the quota of "+pullPassword, http.StatusForbidden)
			} else {
				forward.ServeHTTP(w, r)
			}
		})
		said := e.exits(1, "deploy", archive).stdout
		assert.Contains(t, said, "403 Forbidden: over the quota of ")
		assert.NotContains(t, said, pullPassword)
		assert.NotContains(t, said, "update-creds")
		s.intercept.Store(nil)
	}
}
