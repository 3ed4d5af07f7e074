package push_test

import (
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// gitServer is git's own server, which makes a repository at its first push. It has one, and a package's clone of it.
type gitServer struct {
	push.GitServer
	t          *testing.T
	bare, work string
	// quirk is set before the first request.
	quirk quirk
}

func newGitServer(t *testing.T) *gitServer {
	root := t.TempDir()
	g := &gitServer{t: t, bare: filepath.Join(root, user, "config.git"), work: filepath.Join(root, "work")}
	program, err := exec.LookPath("git")
	require.NoError(t, err)
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + user},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			http.Error(w, "who are you?", http.StatusUnauthorized)
		} else if g.quirk == nil || !g.quirk(w, r) {
			if r.URL.Query().Get("service") == "git-receive-pack" {
				g.git(root, "init", "--bare", "--template=", g.bare)
			}
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	g.GitServer = push.GitServer{
		Server: zarfstate.Server{Address: server.URL, PushUsername: user, PushPassword: password, PullUsername: "puller"},
		Route:  push.Route{Fence: unfenced}, Retry: promptly,
	}
	g.git(root, "init", "--template=", "--initial-branch=main", g.work)
	g.commit("first")
	return g
}

func (g *gitServer) git(dir string, args ...string) string {
	command := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := command.CombinedOutput()
	assert.NoError(g.t, err, string(out))
	return strings.TrimSpace(string(out))
}

func (g *gitServer) commit(message string) { g.git(g.work, "commit", "--allow-empty", "-m", message) }

// packaged returns a clone of the working copy, as a package holds it.
func (g *gitServer) packaged(cloneFlags ...string) spec.Repository {
	dir := g.t.TempDir()
	g.git(dir, slices.Concat([]string{"clone", "--bare", "--template="}, cloneFlags, []string{"file://" + g.work, "."})...)
	require.NoError(g.t, os.RemoveAll(filepath.Join(dir, "shallow"))) // Zarf's clone has no such mark
	refs, err := push.ReadRefs(dir)
	require.NoError(g.t, err)
	return spec.Repository{Repository: events.Repository{Refs: refs}, Path: "config.git", GitDir: dir}
}

func noneOwn() ([]events.Branch, error) { return nil, nil }

func (g *gitServer) push(repo spec.Repository) (ahead []string, err error) {
	return g.Push(g.t.Context(), repo, push.GitUpload{
		Own: noneOwn, Progress: func(string) {},
		Overwriting: func([]events.Move) error { return nil }, Pushed: func([]events.Ref) error { return nil },
	})
}

func (g *gitServer) mustPush(repo spec.Repository) {
	g.t.Helper()
	_, err := g.push(repo)
	require.NoError(g.t, err)
	assert.Equal(g.t, g.git(repo.GitDir, "rev-parse", "main"), g.git(g.bare, "rev-parse", "main"))
}

func answering(path string, status int, text string) quirk {
	return func(w http.ResponseWriter, r *http.Request) bool {
		matches := strings.Contains(r.URL.Path, path)
		if matches {
			http.Error(w, text, status)
		}
		return matches
	}
}

func gitea(grant int, text string) quirk {
	version, collaborator := answering("/api/v1/version", http.StatusOK, `{"version": "1.24.0"}`), answering("/pusher/config/collaborators/puller", grant, text)
	return func(w http.ResponseWriter, r *http.Request) bool { return version(w, r) || collaborator(w, r) }
}

func TestGitServerBehaviours(t *testing.T) {
	for name, c := range map[string]struct {
		quirk quirk
		want  string
	}{
		"git alone":                  {},
		"an API that is not Gitea's": {quirk: answering("/api/", http.StatusForbidden, "no")},
		"a web page for any other path": {quirk: func(w http.ResponseWriter, r *http.Request) bool {
			return answering("/collaborators/", http.StatusMethodNotAllowed, "")(w, r) || answering("/api/", http.StatusOK, "<html>")(w, r)
		}},
		"Gitea": {quirk: gitea(http.StatusNoContent, "")},
		"Gitea without the pull user": {
			gitea(http.StatusUnprocessableEntity, `{"message": "user does not exist"}`), "^cannot let puller read .*config.git: .* 422 Unprocessable Entity: user does not exist$",
		},
		"Gitea that hides the repository": {gitea(http.StatusNotFound, ""), "^cannot let puller read .* 404 Not Found$"},
		"a quota":                         {answering("/git-receive-pack", http.StatusForbidden, "over the quota"), "403 Forbidden: over the quota$"},
		"no right to write":               {answering("/info/refs", http.StatusForbidden, "an archived project"), "403 Forbidden: an archived project$"},
		"another password":                {answering("/", http.StatusUnauthorized, "who are you?"), `401 Unauthorized: who are you\?` + updateCreds},
		"no creation by a push":           {answering("/", http.StatusNotFound, "no such project"), "no such project; it has to create a repository at its first push$"},
		"a login page": {
			func(w http.ResponseWriter, _ *http.Request) bool {
				_, err := io.WriteString(w, "<html>Sign in")
				return err == nil
			},
			"answered with a web page, and not as git does; look for a login page or a proxy before it$",
		},
		"429 with seconds": {quirk: busy(anything, http.StatusTooManyRequests, inSeconds("1"))(nil)},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGitServer(t)
			g.quirk, g.Grant = c.quirk, true
			if c.want == "" {
				g.mustPush(g.packaged())
			} else if _, err := g.push(g.packaged()); assert.Error(t, err) {
				assert.Regexp(t, c.want, err.Error())
			}
		})
	}
}

func TestAHooksRefusalKeepsItsText(t *testing.T) {
	g := newGitServer(t)
	g.mustPush(g.packaged())
	first := g.git(g.work, "rev-parse", "main")
	g.commit("second")
	g.mustPush(g.packaged())
	require.NoError(t, os.Mkdir(filepath.Join(g.bare, "hooks"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(g.bare, "hooks", "pre-receive"), []byte("#!/bin/sh\necho 'commits must be signed' >&2\necho 'see the handbook'\nexit 1\n"), 0o700))

	const want = "refs/heads/main: pre-receive hook declined; it said: commits must be signed see the handbook$"
	_, err := g.Move(t.Context(), []events.Move{{Repository: "config.git", Name: "refs/heads/main", From: g.git(g.work, "rev-parse", "main"), To: first}})
	assert.Regexp(t, want, err)
	g.commit("third")
	_, err = g.push(g.packaged())
	assert.Regexp(t, want, err)
}

func TestAShallowCloneIsPushedOnlyIfTheServerHasItsHistory(t *testing.T) {
	g := newGitServer(t)
	whole := g.packaged()
	g.commit("second")
	second := g.packaged("--depth=1")

	found, err := g.Compare(t.Context(), second, noneOwn)
	require.NoError(t, err)
	assert.ErrorContains(t, found.Obstacle, "the package holds a shallow clone")
	_, err = g.push(second)
	assert.ErrorContains(t, err, "the package holds a shallow clone")

	g.mustPush(whole)
	g.mustPush(g.packaged("--depth=1"))
	g.commit("third")
	g.mustPush(g.packaged())
	ahead, err := g.push(second)
	require.NoError(t, err)
	assert.Equal(t, []string{"main"}, ahead)
}

func TestAComparisonForeseesThePushAndChangesNothing(t *testing.T) {
	g := newGitServer(t)
	older := g.packaged()
	found, err := g.Compare(t.Context(), older, noneOwn)
	require.NoError(t, err)
	assert.Equal(t, older.Refs, found.Differing)
	assert.NoDirExists(t, g.bare)

	g.commit("second")
	g.git(g.work, "tag", "v1")
	g.mustPush(g.packaged())
	found, err = g.Compare(t.Context(), older, noneOwn)
	require.NoError(t, err)
	assert.Equal(t, push.Comparison{Ahead: []string{"main"}}, found)

	g.git(g.work, "commit", "--amend", "--allow-empty", "-m", "another second")
	g.git(g.work, "tag", "--force", "v1")
	found, err = g.Compare(t.Context(), g.packaged(), noneOwn)
	require.NoError(t, err)
	assert.Regexp(t, "the server has refs/heads/main at .*; the server has refs/tags/v1 at .*; decklog forces no push", found.Obstacle)
	_, err = g.push(g.packaged())
	assert.ErrorContains(t, err, found.Obstacle.Error())
}

func TestAGitServerCannotPassThePasswordOn(t *testing.T) {
	g := newGitServer(t)
	var asked atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		if asked.Add(1); r.Method == http.MethodPost {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, "001f# service=git-receive-pack\n0000"+"004b"+strings.Repeat("0", 40)+" capabilities^{}\x00report-status\n0000")
	}))
	defer other.Close()
	g.quirk = func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusFound)
		return true
	}
	_, err := g.push(g.packaged())
	assert.ErrorContains(t, err, "403 Forbidden")
	assert.GreaterOrEqual(t, asked.Load(), int32(2))
}

func TestOnlyAMoveThatWasStillDueIsReported(t *testing.T) {
	g := newGitServer(t)
	first := g.git(g.work, "rev-parse", "main")
	g.commit("second")
	g.mustPush(g.packaged())
	back := []events.Move{{Repository: "config.git", Name: "refs/heads/main", From: g.git(g.work, "rev-parse", "main"), To: first}}
	for _, want := range [][]events.Move{back, nil} {
		due, err := g.Move(t.Context(), back)
		require.NoError(t, err)
		assert.Equal(t, want, due)
	}
}
