package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/events/urlcred"
)

// splitGit takes apart a URL that ends in .git or .git@ref.
func splitGit(address string) (repository, ref string, ok bool) {
	if strings.HasSuffix(address, ".git") {
		return address, "", true
	}
	if i := strings.LastIndex(address, ".git@"); i >= 0 {
		return address[:i+len(".git")], address[i+len(".git@"):], true
	}
	return "", "", false
}

func gitRevision(ref, version string) string {
	if ref == "" && version != "" {
		return "refs/tags/" + version
	}
	return cmp.Or(ref, "HEAD")
}

// fromGit loads the chart in one folder of one commit.
func (c Client) fromGit(ctx context.Context, repository, revision, folder string) (*Fetched, error) {
	dir, err := tempdir.New("")
	if err != nil {
		return nil, err
	}
	defer dir.Remove()
	work, err := filepath.EvalSymlinks(dir.Path)
	if err != nil {
		return nil, err
	}
	tree := filepath.Join(work, "tree")
	if err := checkOut(ctx, repository, revision, filepath.Join(work, "git"), tree); err != nil {
		return nil, err
	}
	if err := removeExternalLinks(tree); err != nil {
		return nil, err
	}

	path := filepath.Join(tree, folder)
	if _, err := os.Stat(filepath.Join(path, "Chart.yaml")); err != nil || !within(tree, path) {
		return nil, fmt.Errorf("%s has no chart in folder %q; set gitPath to the folder that holds Chart.yaml", revision, cmp.Or(folder, "."))
	}
	loaded, err := dependencyBuilder{client: c, root: tree}.load(ctx, path)
	if err != nil {
		return nil, withoutValues(err)
	}
	commit, err := os.ReadFile(filepath.Join(work, "git", "HEAD")) // it is detached
	return &Fetched{loaded, events.Provenance{Commit: strings.TrimSpace(string(commit))}}, err
}

// checkOut writes the files of a revision to tree, and git's own to store.
func checkOut(ctx context.Context, repository, revision, store, tree string) error {
	if err := os.Mkdir(tree, 0o700); err != nil {
		return err
	}
	g := git{repository: urlcred.Redact(repository), env: gitEnvironment(store, tree)}
	if strings.HasPrefix(repository, "http://") || strings.HasPrefix(repository, "https://") {
		u, user, err := splitCredentials(repository)
		if err != nil {
			return err
		}
		repository = u.String()
		if user != nil {
			// Credentials go in the environment, since ps shows arguments.
			password, _ := user.Password()
			token := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
			g.env = append(g.env, "DECKLOG_GIT_HEADER=Authorization: Basic "+token)
			g.options = []string{"--config-env=http." + repository + ".extraHeader=DECKLOG_GIT_HEADER"}
		}
	}
	if err := g.run(ctx, "init", "--quiet", "--template="); err != nil {
		return err
	}
	// Without --keep, git reports no progress while it receives a pack of few objects.
	if err := g.run(ctx, "fetch", "--progress", "--keep", "--depth=1", "--no-tags", "--no-auto-gc", "--", repository, revision); err != nil {
		return err
	}
	return g.run(ctx, "checkout", "--quiet", "--progress", "--detach", "FETCH_HEAD")
}

type git struct {
	// repository is the URL without its credentials.
	repository   string
	env, options []string
}

// gitProgress matches a line of git's progress meters.
var gitProgress = regexp.MustCompile(`(?m)^(remote: )?([A-Z][a-z]+ (objects|deltas|files|content):|Total \d).*$`)

// run ends a command that has printed nothing for [stall.Limit].
func (g git) run(ctx context.Context, command string, args ...string) error {
	what := fmt.Sprintf("git to %s %s, which may be waiting for the server, the SSH agent or a credential helper", command, g.repository)
	ctx, watch := stall.Start(ctx, what, stall.Limit)
	defer watch.Stop()
	var printed bytes.Buffer
	watched := io.MultiWriter(&printed, watch)
	cmd := exec.CommandContext(ctx, "git", slices.Concat(g.options, []string{command}, args)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = g.env, watched, watched
	// In a process group with no terminal, ssh cannot prompt, and it ends with git.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second

	err := cmd.Run()
	output := bytes.TrimSpace(gitProgress.ReplaceAll(bytes.ReplaceAll(printed.Bytes(), []byte("\r"), []byte("\n")), nil))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return watch.Explain(ctx.Err())
	case bytes.Contains(output, []byte("terminal prompts disabled")):
		return errors.New("the server wants credentials, and took none that git has; put them in the URL or in a git credential helper")
	case len(output) == 0:
		return fmt.Errorf("git %s: %w", command, err)
	default:
		return fmt.Errorf("git %s: %s", command, urlcred.RedactAll(strings.Join(strings.Fields(string(output)), " ")))
	}
}

// gitEnvironment turns off prompts, and keeps git away from any repository of
// the user's, which the environment names when decklog runs in a git hook.
func gitEnvironment(store, tree string) []string {
	return append(os.Environ(),
		"GIT_DIR="+store,
		"GIT_COMMON_DIR="+store,
		"GIT_INDEX_FILE="+filepath.Join(store, "index"),
		"GIT_OBJECT_DIRECTORY="+filepath.Join(store, "objects"),
		"GIT_WORK_TREE="+tree,
		"LC_ALL=C",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_ASKPASS=",
		"SSH_ASKPASS_REQUIRE=never",
		"GCM_INTERACTIVE=never",
	)
}

// removeExternalLinks deletes the symbolic links that lead out of tree. Helm's loader
// follows links, and would otherwise put this machine's files into the chart.
func removeExternalLinks(tree string) error {
	return filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		if target, err := filepath.EvalSymlinks(path); err == nil && within(tree, target) {
			return nil
		}
		return os.Remove(path)
	})
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
