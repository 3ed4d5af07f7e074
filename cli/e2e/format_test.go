package e2e

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// These hold what released versions wrote and answered. Nothing in them is ever written again.
var (
	// format1 is of commit 0632632.
	format1 = os.DirFS("testdata/format1")
	// format2 is of commit 2c7ddc7, which added the secret's format 2. Its history has an upgrade that fails, a rollback,
	// a removal, a definition that exceeds an event, and a deploy of blog that was killed and is still open.
	format2 = sync.OnceValues(func() (*zip.ReadCloser, error) { return zip.OpenReader("testdata/format2.zip") })
)

func (e *env) fixture(from fs.FS, name string) string {
	content, err := fs.ReadFile(from, name)
	require.NoError(e, err)
	return string(content)
}

func (e *env) released(name string) string { return e.fixture(format1, name) }

func withReleasedHome(t *testing.T) *env { return withHomeOf(t, format1) }

// withHomeOf returns a machine with a fixture's home, whose cluster is long gone.
func withHomeOf(t *testing.T, fixture fs.FS) *env {
	e := newEnv(t).otherMachine()
	e.vars, e.state = nil, "zarf"
	home, err := fs.Sub(fixture, "home")
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(e.home, home))
	return e
}

func openFormat2(t *testing.T) fs.FS {
	fixture, err := format2()
	require.NoError(t, err)
	return fixture
}

// assertCovers checks that got has every field of want with the same value. It may have more fields.
func assertCovers(t *testing.T, path string, want, got json.RawMessage) {
	var wantFields, gotFields map[string]json.RawMessage
	var wantItems, gotItems []json.RawMessage
	switch {
	case want[0] == '{' && json.Unmarshal(want, &wantFields) == nil && json.Unmarshal(got, &gotFields) == nil:
		for name, field := range wantFields {
			assertCovers(t, path+"."+name, field, gotFields[name])
		}
	case want[0] == '[' && json.Unmarshal(want, &wantItems) == nil && json.Unmarshal(got, &gotItems) == nil && len(wantItems) == len(gotItems):
		for i, item := range wantItems {
			assertCovers(t, fmt.Sprintf("%s[%d]", path, i), item, gotItems[i])
		}
	default:
		assert.JSONEq(t, string(want), string(got), path)
	}
}

// expectAnswers checks that queries say all that they said in a fixture. Statuses has the file for each package.
func (e *env) expectAnswers(fixture fs.FS, statuses map[string]string, flags ...string) {
	queries := map[string][]string{"list.json": {"list", "--all"}, "failed.json": {"failed", "--all"}}
	for name, file := range statuses {
		queries[file] = []string{"status", name, "--at", "2100-01-01"}
	}
	for file, args := range queries {
		answer := e.ok(slices.Concat(args, flags, []string{"--all-clusters", "-o", "json"})...).stdout
		assertCovers(e.T, file, []byte(e.fixture(fixture, file)), []byte(answer))
	}
}

func (e *env) expectReleasedAnswers() {
	e.expectAnswers(format1, map[string]string{"shop": "status.json"})
}

var format2Statuses = map[string]string{"shop": "status-shop.json", "large": "status-large.json", "blog": "status-blog.json"}

func TestFormat1LedgerOpensWhole(t *testing.T) {
	e := withReleasedHome(t)
	assert.Equal(t, e.released("history.jsonl"), e.export("--all-clusters"))
	e.expectReleasedAnswers()

	var types []events.Type
	for _, event := range e.history() {
		payload, err := event.Payload()
		require.NoError(t, err)
		require.NotEqual(t, events.Unknown{Name: event.Type}, payload)
		types = append(types, event.Type)
	}
	slices.Sort(types)
	assert.Len(t, slices.Compact(types), 22, "the ledger has every type that format 1 began with")
}

func TestFormat1MirrorRestores(t *testing.T) {
	e := withReleasedHome(t)
	require.NoError(t, os.Remove(ledger.File(e.home)))
	e.ok("ledger", "restore")
	assert.True(t, strings.HasPrefix(e.export("--all-clusters"), e.released("history.jsonl")))
	e.expectReleasedAnswers()
}

// takeOver puts a fixture's secret in the cluster, and has the home adopt it.
func (e *env) takeOver(stored corev1.Secret) {
	stored.Namespace = e.state
	e.createNamespace(e.state)
	_, err := e.client.CoreV1().Secrets(e.state).Create(e.Context(), &stored, metav1.CreateOptions{})
	require.NoError(e, err)
	e.ok("list", "--refresh")
}

// foldOf returns the state of a package in an export.
func (e *env) foldOf(name, export string) *projector.Package {
	p := &projector.Package{}
	for _, event := range eventsIn(e, export) {
		if event.Package == name {
			require.NoError(e, p.Apply(event))
		}
	}
	return p
}

func TestFormat1SecretIsTakenOver(t *testing.T) {
	e := newEnv(t)
	e.takeOver(decode[corev1.Secret](e, e.released("secret.json")))
	want, got := decode[view.Package](e, e.released("status.json")), e.status()
	want.Cluster, want.Server, want.StateNamespace = got.Cluster, got.Server, got.StateNamespace
	want.Planned, want.ClusterName = 1, "sandbox" // the fixture has no such fields
	assert.Equal(t, want.Summary, got.Summary)
}

// abandonBlog ends the open operation, and makes the mirror a witness of that in place of the cluster that is gone.
func (e *env) abandonBlog() {
	e.ok("recover", "blog", "--abandon", "--yes")
	e.ok("ledger", "flush")
}

func TestFormat2HomeOpensWhole(t *testing.T) {
	fixture := openFormat2(t)
	e := withHomeOf(t, fixture).withoutDaemon()
	history := e.fixture(fixture, "history.jsonl")
	assert.Equal(t, history, e.export("--all-clusters"))
	assert.Equal(t, history, e.export("--fleet"))
	e.expectAnswers(fixture, format2Statuses)
	e.expectAnswers(fixture, nil, "--fleet")
	assert.Contains(t, e.ok("ledger", "verify").stdout, "the mirror at the embedded server: agrees up to event 101")

	e.abandonBlog()
	assert.True(t, strings.HasPrefix(e.export("--all-clusters"), history))
}

func TestFormat2CopiesRestore(t *testing.T) {
	for _, file := range []string{"", "backup.db", "history.jsonl"} {
		t.Run(cmp.Or(file, "mirror"), func(t *testing.T) {
			fixture := openFormat2(t)
			e := withHomeOf(t, fixture).withoutDaemon()
			require.NoError(t, os.Remove(ledger.File(e.home)))
			if file == "" {
				e.ok("ledger", "restore")
			} else {
				e.ok("ledger", "restore", e.write(file, e.fixture(fixture, file)))
			}
			assert.True(t, strings.HasPrefix(e.export("--all-clusters"), e.fixture(fixture, "history.jsonl")))
			e.expectAnswers(fixture, format2Statuses)
			e.abandonBlog()
		})
	}
}

func TestFormat2SecretsAreTakenOver(t *testing.T) {
	for name, mark := range map[string]string{"shop": `{"format":1,`, "large": `{"format":2,`} {
		t.Run(name, func(t *testing.T) {
			e, fixture := newEnv(t), openFormat2(t)
			stored := decode[corev1.Secret](e, e.fixture(fixture, "secret-"+name+".json"))
			require.Contains(t, string(stored.Data["decklog"]), mark)
			e.takeOver(stored)

			want, got := e.foldOf(name, e.fixture(fixture, "history.jsonl")), e.foldOf(name, e.export())
			for _, chart := range want.Charts() {
				chart.Objects = nil // Helm's records have these, and the secret does not
			}
			assert.Equal(t, want.Record, got.Record)
			assert.Equal(t, want.Definition.WithForeign(true), got.Definition)
			assert.Equal(t, want.FirstDeployed, got.FirstDeployed)
			require.Len(t, got.Good, len(want.Good))
			for i, good := range want.Good {
				assert.Equal(t, good.State, got.Good[i].State)
			}
		})
	}
}

// A secret that differed from the fold would be reported as edited, and written again.
func TestFormat2SecretsStillMatchTheirLedger(t *testing.T) {
	fixture := openFormat2(t)
	e := &env{T: t}
	for _, name := range []string{"shop", "large"} {
		want, err := secret.Encode(e.foldOf(name, e.fixture(fixture, "history.jsonl")))
		require.NoError(t, err)
		stored := decode[corev1.Secret](e, e.fixture(fixture, "secret-"+name+".json"))
		assert.Equal(t, secret.Fingerprint(want), secret.Fingerprint(&stored), name)
	}
}

func TestReadOnlyFileAnswersThoughItsStateIsNotThisVersions(t *testing.T) {
	e := withReleasedHome(t)
	e.ok("ledger", "backup", "backup.db")
	backup, err := os.ReadFile(filepath.Join(e.dir, "backup.db"))
	require.NoError(t, err)
	for _, file := range []string{e.released("home/ledger.db"), string(backup)} {
		home := filepath.Join(e.dir, "read-only")
		require.NoError(t, errors.Join(os.RemoveAll(home), os.MkdirAll(filepath.Join(home, "run"), 0o755)))
		require.NoError(t, errors.Join(os.WriteFile(ledger.File(home), []byte(file), 0o444), os.Chmod(home, 0o555)))
		for _, query := range [][]string{{"list", "--all"}, {"history", "shop"}, {"history", "--type", "StepFinished", "--tail", "2"}} {
			query = append(query, "--all-clusters", "--state-namespace", e.state, "-o", "json")
			assert.Equal(t, e.ok(query...).stdout, e.unprivileged(append(query, "--home", home)...).exits(0).stdout, query)
		}
		e.unprivileged("ledger", "verify", ledger.File(home), "--home", home, "--kubeconfig", os.DevNull).exits(0)
		require.NoError(t, os.Chmod(home, 0o755))
	}
}

// unprivileged starts decklog as a user to whom file modes apply: as nobody if the test runs as root.
func (e *env) unprivileged(args ...string) *process {
	p := e.prepare(binary, args...)
	if os.Getuid() == 0 {
		const nobody = 65534
		require.NoError(e, errors.Join(os.Chmod(filepath.Dir(e.dir), 0o755), os.Chmod(e.dir, 0o755)))
		p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return p.begin()
}
