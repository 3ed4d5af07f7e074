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

	assert.Regexp(t, "would fail: the package holds a shallow clone", e.ok("diff", shallow).stdout)
	assert.Empty(t, e.refs())
	assert.Contains(t, e.exits(1, "deploy", shallow).stdout, "the package holds a shallow clone")

	e.ok("deploy", whole)
	before := e.refs()
	const diverged = "the server has refs/heads/main at .* decklog forces no push"
	for _, format := range []string{"markdown", "json"} {
		assert.Regexp(t, diverged, e.ok("diff", rewritten, "-o", format).stdout)
	}
	assert.Regexp(t, diverged, e.exits(1, "deploy", rewritten, "--dry-run").stderr)
	assert.Equal(t, before, e.refs())
}

// The package's clone lacks the server's commit, which has to be fetched, and the home lacks the generations that say whose it is.
func TestANewHomeWeighsABranchThatIsAhead(t *testing.T) {
	e := newEnv(t).withoutDaemon().asEnclave()
	older := e.archive(built{repos: e.commit("first")})
	newer := e.archive(built{version: "2", repos: e.commit("second")})
	newest := e.archive(built{version: "3", repos: e.commit("third")})
	e.job().ok("deploy", older)
	first := e.refs()
	e.job().ok("deploy", newer)

	assert.Contains(t, e.job().ok("diff", older).stdout, "+ repository "+upstream+": refs/heads/main at ")
	e.job().ok("deploy", older)
	assert.Equal(t, first, e.refs())

	e.pushAsAnother()
	theirs := e.refs()
	const ahead = "stays ahead of the package in main"
	for _, format := range []string{"table", "markdown", "json"} {
		assert.Contains(t, e.job().ok("diff", older, "-o", format).stdout, ahead)
	}
	assert.Contains(t, e.job().ok("deploy", older, "--dry-run").stderr, ahead)
	assert.Contains(t, e.job().ok("deploy", older).stderr, ahead)
	assert.Contains(t, e.job().ok("diff", newest).stdout, "the deploy would fail: the server has refs/heads/main")
	assert.Equal(t, theirs, e.refs())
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
