package fetch

import (
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runGit(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

func commit(t *testing.T, dir string, files tree) {
	t.Helper()
	files.writeTo(t, dir)
	runGit(t, dir, "add", ".")
	runGit(t, dir, "commit", "-m", "Change the chart")
}

// gitRepository has charts/web at 1.0.0 under the tag v1, and at 2.0.0 on main.
func gitRepository(t *testing.T) string {
	t.Helper()
	newHome(t)
	dir := filepath.Join(t.TempDir(), "shop.git")
	runGit(t, filepath.Dir(dir), "init", "--initial-branch=main", dir)
	commit(t, dir, tree{"charts/web/Chart.yaml": chartYAML("web", "1.0.0")})
	runGit(t, dir, "tag", "-am", "First", "v1")
	commit(t, dir, tree{
		"charts/web/Chart.yaml": chartYAML("web", "2.0.0", "{name: db, repository: 'file://../db'}"),
		"charts/db/Chart.yaml":  chartYAML("db", "1.0.0"),
	})
	return dir
}

func TestGit(t *testing.T) {
	dir := gitRepository(t)
	first := runGit(t, dir, "rev-parse", "HEAD^")
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)

	assertChart(t, Ref{URL: dir, Version: "v1", GitPath: "charts/web"}, "web 1.0.0")
	assertChart(t, Ref{URL: dir + "@" + first, GitPath: "charts/web"}, "web 1.0.0")
	assertChart(t, Ref{URL: "file://" + dir + "@refs/heads/main", Version: "v1", GitPath: "charts/web"}, "web 2.0.0", "web.db 1.0.0")
	assertChart(t, Ref{URL: dir, GitPath: "charts/db"}, "db 1.0.0")
	assertRefused(t, Ref{URL: dir, Version: "v9"}, "refs/tags/v9")
	assertRefused(t, Ref{URL: dir}, "set gitPath")
	assertRefused(t, Ref{URL: dir, GitPath: "../.."}, "set gitPath")

	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestGitWithCredentials(t *testing.T) {
	dir := gitRepository(t)
	url := serve(t, requireLogin(&cgi.Handler{
		Path: filepath.Join(runGit(t, dir, "--exec-path"), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + filepath.Dir(dir), "GIT_HTTP_EXPORT_ALL=1"},
	})) + "/shop.git@v1"

	assertChart(t, Ref{URL: withLogin(url, password), GitPath: "charts/web"}, "web 1.0.0")
	assertRefused(t, Ref{URL: withLogin(url, password+"x")}, "wants credentials")
	assertRefused(t, Ref{URL: url}, "wants credentials")
}

func TestGitChartsStayInTheirRepository(t *testing.T) {
	dir := gitRepository(t)
	outside := tree{"Chart.yaml": chartYAML("private", "1.0.0")}.write(t)
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "charts/db/outside")))
	require.NoError(t, os.Symlink("../../LICENSE", filepath.Join(dir, "charts/db/LICENSE")))
	commit(t, dir, tree{
		"LICENSE":               "free",
		"charts/web/Chart.yaml": chartYAML("web", "3.0.0", "{name: private, repository: 'file://"+outside+"'}"),
	})

	assertRefused(t, Ref{URL: dir, GitPath: "charts/web"}, "outside the git repository")
	c, err := chartOf(t.Context(), Client{}, Ref{URL: dir, GitPath: "charts/db"})
	require.NoError(t, err)
	require.Len(t, c.Files, 1)
	assert.Equal(t, "LICENSE", c.Files[0].Name)
}
