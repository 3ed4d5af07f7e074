package step_test

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

var shop = events.Key{Cluster: "c", StateNamespace: "zarf", Package: "shop"}

// newEnv returns what the steps of a deploy need that never reach the cluster.
func newEnv(t *testing.T) *step.Env {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("kubeconfig", []byte(`{apiVersion: v1, kind: Config, current-context: c,
  contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]}`), 0o600))
	c, err := cluster.Locate(cluster.Access{Kubeconfig: "kubeconfig"})
	require.NoError(t, err)
	h, err := home.Open(t.Context(), "home")
	require.NoError(t, err)
	env := &step.Env{
		Key: shop, Home: h, Cluster: c, Redactor: &redact.Redactor{}, Helm: helm.New(helm.Config{}),
		AwaitLease: func(context.Context) error { return nil }, Notice: func(string) {}, Output: func(string, []string) {},
	}
	env.Exec, err = step.SaveExecContext(env.Home, shop, &spec.Package{}, spec.Removal{}, spec.PushOptions{})
	require.NoError(t, err)
	return env
}

func command(a events.Action) events.Step {
	return events.Step{StepRef: events.StepRef{ID: "web/before/1", Kind: events.StepAction, Component: "web"}, Action: &a}
}

func run(t *testing.T, env *step.Env, planned events.Step) (events.StepFinished, error) {
	env.Exec.Actions = map[string]events.Action{planned.ID: *cmp.Or(planned.Action, &events.Action{})}
	p, s := &projector.Package{Operation: &projector.Operation{ID: "op", Kind: events.Deploy}}, env.New(planned)
	if _, err := s.Prepare(t.Context(), p); err != nil {
		return events.StepFinished{}, err
	}
	return s.Run(t.Context(), &engine.Try{Package: p, Lifetime: t.Context()})
}

func TestRecoveryRunsACommandAsItsOwnerWouldHave(t *testing.T) {
	t.Setenv("GREETING", "hello")
	env := newEnv(t)
	owners, err := os.Getwd()
	require.NoError(t, err)
	f, err := run(t, env, command(events.Action{Cmd: "echo swordfish", SetVariables: []events.SetVariable{{Name: "WORD", Sensitive: true}}}))
	require.NoError(t, err)
	require.Equal(t, events.Succeeded, f.Outcome, f.Message)

	t.Chdir(t.TempDir())
	t.Setenv("GREETING", "")
	env.Exec, env.Redactor = step.LoadExecContext(env.Home, shop), &redact.Redactor{}
	env.LearnScope(env.Exec.Scope)
	f, err = run(t, env, command(events.Action{Cmd: "echo $GREETING $ZARF_VAR_WORD | tee said; exit 1"}))
	require.NoError(t, err)
	assert.Contains(t, f.Output, "hello "+redact.Mask)
	said, err := os.ReadFile(filepath.Join(owners, "said"))
	require.NoError(t, err)
	assert.Equal(t, "hello swordfish\n", string(said))
}

func TestCommandRunsOnlyWithItsContextAndTheLease(t *testing.T) {
	env, touch := newEnv(t), command(events.Action{Cmd: "touch ran"})
	env.AwaitLease = func(context.Context) error { return errors.New("lost the Lease") }
	f, err := run(t, env, touch)
	require.NoError(t, err)
	assert.Contains(t, f.Message, "lost the Lease")

	require.NoError(t, env.Home.DeleteOperationFiles(shop))
	env.Exec = step.LoadExecContext(env.Home, shop)
	_, err = run(t, env, touch)
	require.ErrorIs(t, err, os.ErrNotExist)
	assert.NoFileExists(t, "ran")
}

func TestCheckAnswersForEachStep(t *testing.T) {
	faults := newEnv(t).Check(t.Context(), step.Plan{Steps: []events.Step{
		command(events.Action{Cmd: "true"}), command(events.Action{Cmd: "./zarf version", Env: []string{"PATH=" + t.TempDir()}}),
	}})
	require.NoError(t, faults[0])
	assert.ErrorContains(t, faults[1], "component web")
}

func TestKindOfALaterVersionLeavesTheOperationOpen(t *testing.T) {
	_, err := run(t, newEnv(t), events.Step{StepRef: events.StepRef{ID: "web/push", Kind: "push"}})
	assert.ErrorContains(t, err, "only a newer decklog knows")
}

func TestOnlyAFailedCommandsOutputIsRecorded(t *testing.T) {
	env := newEnv(t)
	for cmd, want := range map[string]string{"echo said": "", "echo said; exit 1": "said"} {
		f, err := run(t, env, command(events.Action{Cmd: cmd}))
		require.NoError(t, err)
		assert.Equal(t, want, f.Output, cmd)
	}
}

func TestCommandNeverRunsAsTheLedgerHasIt(t *testing.T) {
	env := newEnv(t)
	p, s := &projector.Package{Operation: &projector.Operation{ID: "op", Kind: events.Remove}}, env.New(command(events.Action{Cmd: "touch ran " + redact.Mask}))
	_, err := s.Prepare(t.Context(), p)
	require.NoError(t, err)
	f, err := s.Run(t.Context(), &engine.Try{Package: p, Lifetime: t.Context()})
	require.NoError(t, err)
	assert.Equal(t, events.Failed, f.Outcome)
	assert.Empty(t, f.Manual, "nor is a person told to run it")
	assert.NoFileExists(t, "ran")
}

func TestFilesAreWrittenOnlyWithTheLease(t *testing.T) {
	env, written := newEnv(t), false
	env.Deploy.Source = &spec.Package{Components: []spec.Component{{Name: "web", PlaceFiles: func(*scope.Scope) error {
		written = true
		return nil
	}}}}
	env.AwaitLease = func(context.Context) error { return errors.New("lost the Lease") }
	f, err := run(t, env, events.Step{StepRef: events.StepRef{ID: "web/files", Kind: events.StepFiles, Component: "web"}})
	require.NoError(t, err)
	assert.Contains(t, f.Message, "lost the Lease")
	assert.False(t, written)
}
