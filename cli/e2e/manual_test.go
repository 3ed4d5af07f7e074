package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/sandbox/airgap"
)

// maxLeadIn is how many words a guide may spend before its first command and output: a title and two sentences.
const maxLeadIn = 65

// pageSetUps has what some pages need besides a checkout and a cluster.
var pageSetUps = map[string]func(*reader){
	"air-gap.md":   (*reader).setUpAirGap,
	"ci.md":        (*reader).useOwnStateNamespace, // its gate looks at every package there
	"daemon.md":    (*reader).setUpDaemon,
	"migrating.md": (*reader).setUpHelmRelease,
}

// The pages share a cluster and, like their readers, its default state namespace. So each page needs release
// namespaces of its own. [manualPage] says how to write one.
func TestManualRunsAsWritten(t *testing.T) {
	t.Parallel()
	guides, err := filepath.Glob("../../docs/guides/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, guides)
	for _, path := range append(guides, "../../README.md", "../../docs/tutorial.md") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r := newReader(t, path)
			if setUp := pageSetUps[filepath.Base(path)]; setUp != nil {
				setUp(r)
			}
			page, err := readManualPage(r.markdown)
			require.NoError(t, err)
			if filepath.Base(filepath.Dir(path)) == "guides" {
				assert.LessOrEqual(t, page.leadIn, maxLeadIn, "a guide begins with a command and its output")
			}
			r.follow(page.steps)
		})
	}
}

// reader follows one page of the manual in one shell, in a folder that has the files of a checkout.
type reader struct {
	*env
	markdown string
	// temp is the shell's TMPDIR, which also holds the output of its commands.
	temp string
	// keyboard is the shell's standard input.
	keyboard io.Writer
}

func newReader(t *testing.T, path string) *reader {
	markdown, err := os.ReadFile(path)
	require.NoError(t, err)
	// A test on the other cluster deletes the default state namespace.
	e := envOn(t, withCRD)
	r := &reader{env: e, markdown: string(markdown), temp: filepath.Join(e.dir, "tmp")}
	e.state, e.lifetime = "zarf", 10*time.Minute
	searchPath := []string{filepath.Join(e.dir, "bin"), filepath.Dir(binary), e.cluster.Bin, os.Getenv("PATH")}
	e.vars = []string{"PATH=" + strings.Join(searchPath, ":"), "TMPDIR=" + r.temp}
	require.NoError(t, os.Mkdir(r.temp, 0o700))
	for _, folder := range []string{"docs/examples", "daemon/chart"} {
		require.NoError(t, os.CopyFS(filepath.Join(e.dir, folder), os.DirFS(filepath.Join("../..", folder))))
	}
	e.Cleanup(r.awaitTemporaryHomes)
	return r
}

// awaitTemporaryHomes waits for the daemons of the homes that a page has made with mktemp.
func (r *reader) awaitTemporaryHomes() {
	ledgers, err := filepath.Glob(filepath.Join(r.temp, "*", "ledger.db"))
	require.NoError(r, err)
	for _, ledger := range ledgers {
		job := *r.env
		job.home = filepath.Dir(ledger)
		job.awaitNoDaemon()
	}
}

// useOwnStateNamespace is for a page that acts on the whole state namespace, and would disturb the other pages.
func (r *reader) useOwnStateNamespace() {
	r.state = r.ns + "-state"
	r.markdown = strings.ReplaceAll(r.markdown, "-n zarf", "-n "+r.state)
	r.writeWrapper()
}

// writeWrapper writes bin/decklog, which runs decklog in the test's state namespace.
func (e *env) writeWrapper() {
	wrapper := e.write("bin/decklog", "#!/bin/sh\nexec "+binary+` "$@" --state-namespace `+e.state)
	require.NoError(e, os.Chmod(wrapper, 0o700))
}

// setUpAirGap does what `make sandbox-air-gap` does.
func (r *reader) setUpAirGap() {
	r.useOwnStateNamespace()
	registry, err := airgap.Init(r.Context(), r.cluster, r.state)
	require.NoError(r, err)
	r.Cleanup(registry.Stop)
	built := filepath.Join(r.dir, ".build")
	require.NoError(r, os.Mkdir(built, 0o700))
	require.NoError(r, airgap.WriteArchives(built))
}

// setUpDaemon gives the page a free port, since a real daemon on this machine may have the one that the page names.
func (r *reader) setUpDaemon() {
	r.useOwnStateNamespace()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r, err)
	require.NoError(r, listener.Close())
	r.markdown = strings.ReplaceAll(r.markdown, "127.0.0.1:9464", listener.Addr().String())
	r.markdown = strings.ReplaceAll(r.markdown, "--set image=", "--set team.enabled=false --set image=") // as the page says for the sandbox
}

// setUpHelmRelease does what the page's `helm install` does.
func (r *reader) setUpHelmRelease() {
	helm := *r.env
	helm.ns = "legacy"
	helm.helmInstall("../../docs/examples/charts/web", nil)
}

// follow runs a page's commands in order. Each must succeed, unless the next is `echo $?`.
func (r *reader) follow(steps []manualStep) {
	r.openShell()
	for i, step := range steps {
		outputFile := filepath.Join(r.temp, fmt.Sprintf("step-%d", i))
		output := func() string { return readIfThere(outputFile) }
		code := r.enter(step.command, outputFile)
		want := outputPattern(step.shown)

		// A person waits for what the page shows of a background job, and is slower than the daemon after a kill.
		switch {
		case strings.HasSuffix(step.command, "&"):
			r.Cleanup(func() { r.Logf("$ %s\n%s", step.command, output()) })
			r.await("this output:\n"+step.shown, func() bool { return want.MatchString(output()) })
		case strings.HasPrefix(step.command, "kill "):
			r.await("the daemon to end the operation", r.nothingUnfinished)
		}
		r.Logf("$ %s\n%s", step.command, output())
		if !want.MatchString(output()) {
			r.Errorf("for that command, the page shows:\n%s", step.shown)
		}
		if showsCode := i+1 < len(steps) && steps[i+1].command == "echo $?"; !showsCode {
			require.Equal(r, "0", code, "the exit code of %s", step.command)
		}
	}
}

// openShell starts a shell in a process group of its own, so that its background jobs end with the test.
func (r *reader) openShell() {
	shell := r.prepare("sh")
	shell.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	keyboard, err := shell.cmd.StdinPipe()
	require.NoError(r, err)
	r.keyboard = keyboard
	shell.begin()
	r.Cleanup(func() {
		_ = syscall.Kill(-shell.cmd.Process.Pid, syscall.SIGTERM) // the shell may have ended
		assert.Empty(r, shell.wait().stderr, "the shell's own errors")
	})
}

// enter runs a command in the shell and returns its exit code, which it also leaves in $? for the next command.
func (r *reader) enter(command, outputFile string) string {
	const script = "{ %s\n} </dev/null >'%s' 2>&1; code=$?; echo $code >'%s'; (exit $code)\n"
	codeFile := outputFile + ".code"
	_, err := fmt.Fprintf(r.keyboard, script, command, outputFile, codeFile)
	require.NoError(r, err)
	r.await("the end of "+command, func() bool { return strings.HasSuffix(readIfThere(codeFile), "\n") })
	return strings.TrimSpace(readIfThere(codeFile))
}

func readIfThere(path string) string {
	text, _ := os.ReadFile(path) // the shell may not have made it yet
	return string(text)
}
