package conformance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// workspace is one side of a comparison: a namespace, and the folders that the tools work in.
type workspace struct {
	t       *testing.T
	cluster *cluster
	// name is the namespace and the package, and part of the name of all else that is the workspace's.
	name       string
	dir, home  string
	kubeconfig string
	// clientSide makes decklog begin a release as Helm 3 does. Its upgrades must then keep to that unasked.
	clientSide bool
	// ownFlags are as in a scenario.
	ownFlags []string
	// before is what the last step left.
	before snapshot
	// aliases holds pairs of a release's name and the name that it is compared under.
	aliases []string
	// transcript holds every command and its output.
	transcript strings.Builder
}

var workspaces atomic.Int32

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	c := sharedCluster(t)
	w := &workspace{
		t: t, cluster: c, name: fmt.Sprintf("ws%05d", workspaces.Add(1)), dir: t.TempDir(), home: t.TempDir(),
		kubeconfig: c.Kubeconfig,
	}
	require.NoError(t, c.createNamespace(t.Context(), w.name))
	return w
}

// prepare runs a step that is the same on both sides, and must succeed.
func (w *workspace) prepare(s step) {
	w.write(s)
	switch s.Verb {
	case "kubectl":
		w.kubectl(s.Args...)
	case string(helm3), string(helm4):
		result := w.invoke(tool(s.Verb), s.Args[0], s.Args[1:])
		require.Zero(w.t, result.exit, result.output)
	case "webhook-down":
		w.takeWebhookDown(s.Args[0])
	case "cluster-down":
		w.takeClusterDown()
	default:
		require.Fail(w.t, "unknown step", s.Verb)
	}
	w.before = w.snapshot()
}

func (w *workspace) kubectl(args ...string) {
	result := w.exec(filepath.Join(w.cluster.Bin, "kubectl"), append([]string{"-n", w.name}, args...))
	require.Zero(w.t, result.exit, result.output)
}

// run has the tool run a step, and returns what came of it.
func (w *workspace) run(tool tool, s step) facts {
	w.write(s)
	return w.observe(s, w.invoke(tool, s.Verb, s.Args))
}

// write replaces the working folder's content with the step's files.
func (w *workspace) write(s step) {
	require.NoError(w.t, os.RemoveAll(w.dir))
	placeholders := strings.NewReplacer("@NS@", w.name, "@TURN@", strconv.Itoa(s.Turn))
	for path, text := range s.Files {
		path = filepath.Join(w.dir, path)
		require.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(w.t, os.WriteFile(path, []byte(placeholders.Replace(text)), 0o700))
	}
}

type result struct {
	exit   int
	output string
}

// invoke runs the commands of a step, up to the first that fails.
func (w *workspace) invoke(tool tool, verb string, args []string) result {
	var last result
	for _, command := range w.commands(tool, verb, args) {
		last = w.exec(*programs[tool], command)
		if last.exit != 0 {
			break
		}
	}
	return last
}

func (w *workspace) exec(program string, args []string) result {
	cmd := exec.CommandContext(w.t.Context(), program)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "@NS@", w.name))
	}
	cmd.Dir = w.dir
	cmd.Env = []string{
		"PATH=" + w.cluster.Bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + w.home, "KUBECONFIG=" + w.kubeconfig, "HELM_PLUGINS=" + filepath.Join(w.dir, "plugins"),
		"DECKLOG_NO_DAEMON=1", "ZARF_NO_COLOR=true",
		"GOGC=off", "GOMEMLIMIT=512MiB", // these processes are short, and collecting is much of their cost
	}
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(w.t, err)
	}
	fmt.Fprintf(&w.transcript, "$ %s\n%s", cmd, output)
	return result{cmd.ProcessState.ExitCode(), string(output)}
}
