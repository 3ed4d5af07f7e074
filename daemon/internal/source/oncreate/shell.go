package oncreate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/events"
)

// shell runs commands and waits against one cluster, and shows their output masked.
type shell struct {
	// scratch holds the commands' lock and kubeconfig until the load ends.
	scratch  string
	notice   func(string)
	redactor redact.Redactor

	// cluster is nil if the kubeconfig leads to none, and noCluster then says why.
	cluster   *cluster.Cluster
	noCluster error
}

func newShell(opts Options, temp *tempdir.Lazy, tokens map[string]string) (*shell, error) {
	scratch, err := temp.NewFolder("create-")
	if err != nil {
		return nil, err
	}
	s := &shell{scratch: scratch, notice: opts.Notice}
	s.redactor.AddEnv(os.Environ())
	for name, value := range tokens {
		s.redactor.AddEnv([]string{name + "=" + value})
	}

	// Without a cluster the file stays missing, so that no command falls back to another one.
	s.cluster, s.noCluster = cluster.Locate(opts.Access)
	if s.cluster == nil {
		return s, nil
	}
	s.redactor.AddSecrets(s.cluster.Credentials()...)
	return s, s.cluster.Pin(s.kubeconfig())
}

func (s *shell) kubeconfig() string { return filepath.Join(s.scratch, "kubeconfig") }

func (s *shell) show(line string) {
	if s.notice != nil {
		s.notice(line)
	}
}

// run runs an action, whose dir starts at base. Messages name the action as the step has it.
func (s *shell) run(ctx context.Context, step events.Step, a events.Action, base string) error {
	s.redactor.AddEnv(a.Env)
	title := s.redactor.Text(step.Action.Title())
	s.show(fmt.Sprintf("  %s: %s", step.ID, title))
	var err error
	if a.Wait != nil {
		err = s.wait(ctx, a)
	} else {
		err = s.runCommand(ctx, a, base)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", title, s.redactor.Message(err.Error()))
	}
	return nil
}

func (s *shell) wait(ctx context.Context, a events.Action) error {
	if a.Wait.Cluster != nil && s.cluster == nil {
		return s.noCluster
	}
	// What is in the way shows in the error of a wait that times out.
	return action.Wait(ctx, a, s.connect, func(string) {})
}

func (s *shell) connect(ctx context.Context) (*cluster.Clients, string, error) {
	clients, err := s.cluster.Connect(ctx, cluster.Options{})
	return clients, s.cluster.Namespace(), err
}

// runCommand tries a command until it succeeds or its retries are used up. As in Zarf,
// the tries follow each other at once, each has the whole time limit, and none starts after that limit.
func (s *shell) runCommand(ctx context.Context, a events.Action, base string) error {
	setting := action.Setting{Dir: base, Env: os.Environ(), Kubeconfig: s.kubeconfig(), Lock: filepath.Join(s.scratch, "lock")}
	if s.cluster != nil {
		setting.Target = s.cluster.Target
	}
	policy := retry.Policy{
		Retryable: func(err error) bool { return !errors.Is(err, action.ErrTimeout) },
		First:     time.Millisecond, Longest: time.Millisecond, Attempts: 1, Limit: a.TimeLimit(),
	}
	if a.MaxRetries != nil {
		policy.Attempts += *a.MaxRetries
	}
	return policy.Do(ctx, func() error { return s.tryCommand(ctx, a, setting) })
}

func (s *shell) tryCommand(ctx context.Context, a events.Action, setting action.Setting) error {
	if a.Mute != nil && *a.Mute {
		return action.Run(ctx, a, setting, nil)
	}
	output := &action.Output{Redact: s.redactor.Lines(), Show: func(lines []string) {
		for _, line := range lines {
			s.show("    | " + line)
		}
	}}
	defer output.Tail() // shows a last line that has no line end
	return action.Run(ctx, a, setting, output)
}
