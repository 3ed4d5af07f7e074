package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/cli/internal/sandbox/guarantee"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// waitTimeout is how long a test waits for a condition before it fails. No passing test depends on its value.
const waitTimeout = time.Minute

var tests atomic.Int32

// env is one user's machine: a home, a kubeconfig and a working directory,
// with namespaces of its own in a shared cluster. Its package is named "shop".
type env struct {
	*testing.T
	cluster *sandbox.Sandbox
	client  kubernetes.Interface
	// ns is the releases' namespace, and state the package secrets'.
	ns, state string
	// nats is the server that the test's machines share.
	nats       string
	dir, home  string
	kubeconfig string
	vars       []string
	// lifetime, if set, is how long a process may run.
	lifetime time.Duration
	// timescale, if set, divides the Lease and the graces of every process.
	timescale int
	// sensitive lists what no event may hold, and broken the guarantees that the test breaks itself.
	sensitive []string
	broken    []guarantee.Guarantee
	// delayed is the write that a killed process has left on its way, if any.
	delayed *delayedWrite
}

// needs skips a test that is for another kind of run.
func needs(t *testing.T, given bool, what string) {
	if !given {
		t.Skip("it needs " + what) //nolint:forbidigo // no one run has both the sandbox and a real node
	}
}

// newEnv starts a parallel test on the cluster that has no CRD.
func newEnv(t *testing.T) *env {
	t.Parallel()
	return envOn(t, plain)
}

func envOn(t *testing.T, cluster *sandbox.Sandbox) *env {
	return envWith(t, cluster, natsURL)
}

func envWith(t *testing.T, cluster *sandbox.Sandbox, nats string) *env {
	needs(t, cluster != nil, "the sandbox: make e2e")
	return envIn(t, cluster, nats, fmt.Sprintf("t%d", tests.Add(1)))
}

func envIn(t *testing.T, cluster *sandbox.Sandbox, nats, ns string) *env {
	e := &env{T: t, cluster: cluster, client: kubernetes.NewForConfigOrDie(cluster.Config), ns: ns, state: ns + "-state", nats: nats}
	return e.otherMachine()
}

// otherMachine returns a new home that works on the same namespaces.
func (e *env) otherMachine() *env {
	other := *e
	other.broken, other.delayed = nil, &delayedWrite{}
	other.dir, other.vars = e.plainTempDir(), []string{"DECKLOG_NATS_URL=" + e.nats}
	other.home, other.kubeconfig = filepath.Join(other.dir, "home"), filepath.Join(other.dir, "kubeconfig")
	other.pointAt(e.cluster)
	e.Cleanup(other.finish)
	return &other
}

// plainTempDir is TempDir without the test's name in the path. Followed by a random number, some names look like
// a generated token, and decklog would then mask the path in some runs and not in others.
func (e *env) plainTempDir() string {
	parent, err := os.MkdirTemp("", "decklog-machine-")
	require.NoError(e, err)
	e.Cleanup(func() { assert.NoError(e, os.RemoveAll(parent)) })
	dir := filepath.Join(parent, "work")
	require.NoError(e, os.Mkdir(dir, 0o755))
	return dir
}

func (e *env) pointAt(cluster *sandbox.Sandbox) {
	config, err := os.ReadFile(cluster.Kubeconfig)
	require.NoError(e, err)
	require.NoError(e, os.WriteFile(e.kubeconfig+".new", config, 0o600))
	require.NoError(e, os.Rename(e.kubeconfig+".new", e.kubeconfig))
}

func (e *env) withoutDaemon() *env {
	e.vars = append(e.vars, "DECKLOG_NO_DAEMON=1")
	return e
}

// hurried shortens the Lease and the graces, for a test that waits one out. Call it before [env.otherMachine], since
// all that share a Lease must agree on its length. Other tests keep the real times, which a loaded machine needs.
func (e *env) hurried() *env {
	e.timescale = 3
	return e
}

// scaled returns what one of decklog's durations is for this test's processes.
func (e *env) scaled(d time.Duration) time.Duration { return d / time.Duration(max(e.timescale, 1)) }

// commandsOnHome returns the command lines of the running processes that name the home, as an automatic daemon does.
func (e *env) commandsOnHome() (commands []string) {
	processes, err := os.ReadDir("/proc")
	require.NoError(e, err)
	for _, p := range processes {
		args, _ := os.ReadFile(filepath.Join("/proc", p.Name(), "cmdline")) // it may have ended, or be no process
		if command := strings.ReplaceAll(string(args), "\x00", " "); strings.Contains(command, "--home "+e.home+" ") {
			commands = append(commands, command)
		}
	}
	return commands
}

// awaitNoDaemon waits until no process runs on the home.
func (e *env) awaitNoDaemon() {
	e.await("the daemon to exit", func() bool {
		return len(e.commandsOnHome()) == 0 && !filelock.Held(filepath.Join(e.home, "run", "daemon.lock"))
	})
}

// await polls until a condition holds.
func (e *env) await(what string, holds func() bool) {
	e.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for !holds() {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			e.Fatalf("gave up waiting for %s", what)
		}
	}
}

func decode[T any](e *env, text string) T {
	e.Helper()
	var value T
	require.NoError(e, json.Unmarshal([]byte(text), &value), text)
	return value
}

func (e *env) status() view.Package {
	e.Helper()
	return decode[view.Package](e, e.ok("status", "shop", "-o", "json", "--check-timeout=0").stdout)
}

func (e *env) failures() []view.Failure {
	e.Helper()
	return decode[[]view.Failure](e, e.ok("failed", "-o", "json", "--check-timeout=0").stdout)
}

// expect checks the package's phase and reason, and returns its status.
func (e *env) expect(phase events.Phase, reason events.Reason) view.Package {
	e.Helper()
	p := e.status()
	require.Equal(e, string(phase)+"/"+string(reason), string(p.Phase)+"/"+string(p.Reason), p.Message)
	return p
}

func (e *env) history() []events.Event { return eventsIn(e, e.export("--all-clusters")) }

// eventsIn reads the complete lines of an export.
func eventsIn(e *env, export string) (all []events.Event) {
	for line := range strings.Lines(export[:strings.LastIndex(export, "\n")+1]) {
		event, err := events.Decode([]byte(strings.TrimSpace(line)))
		require.NoError(e, err)
		all = append(all, event)
	}
	return all
}

// payloads returns the history's payloads of one type.
func payloads[P events.Payload](e *env) []P {
	var all []P
	for _, event := range e.history() {
		payload, err := event.Payload()
		require.NoError(e, err)
		if p, ok := payload.(P); ok {
			all = append(all, p)
		}
	}
	return all
}

// tries lists each try that has ended, as "step outcome", for the steps with a word in their id.
func (e *env) tries(word string) []string {
	var all []string
	for _, f := range payloads[events.StepFinished](e) {
		if strings.Contains(f.ID, word) {
			all = append(all, strings.Replace(f.ID, "/"+e.ns, "", 1)+" "+string(f.Outcome))
		}
	}
	return all
}
