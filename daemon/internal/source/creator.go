package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	run "github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// creator runs a source's onCreate actions. They belong to the build, so no event tells of them.
type creator struct {
	packageDir string
	// scratch holds the commands' lock and kubeconfig until the load ends.
	scratch  string
	notice   func(string)
	redactor redact.Redactor

	// cluster is nil if the kubeconfig leads to none, and noCluster then says why.
	cluster   *cluster.Cluster
	noCluster error
}

// checkPrograms finds a command that needs a program which is not there.
func checkPrograms(steps []createStep) error {
	for _, s := range steps {
		if _, err := run.Script(s.filled.Cmd, append(os.Environ(), s.filled.Env...)); err != nil {
			return s.at.errorf("the onCreate action cannot run: %w", err)
		}
	}
	return nil
}

func (r *reader) newCreator() (*creator, error) {
	packageDir, err := filepath.Abs(r.dir)
	if err != nil {
		return nil, err
	}
	scratch, err := r.newTempFolder("create-")
	if err != nil {
		return nil, err
	}
	c := &creator{packageDir: packageDir, scratch: scratch, notice: r.opts.OnCreate.Notice}
	c.redactor.AddEnv(os.Environ())
	for name, value := range r.opts.CreateSet {
		c.redactor.AddEnv([]string{name + "=" + value})
	}

	// Without a cluster the file stays missing, so that no command falls back to another one.
	c.cluster, c.noCluster = cluster.Locate(r.opts.OnCreate.Access)
	if c.cluster == nil {
		return c, nil
	}
	c.redactor.AddSecrets(c.cluster.Credentials()...)
	return c, c.cluster.Pin(c.kubeconfig())
}

func (c *creator) close() { _ = os.RemoveAll(c.scratch) }

func (c *creator) kubeconfig() string { return filepath.Join(c.scratch, "kubeconfig") }

func (c *creator) show(line string) {
	if c.notice != nil {
		c.notice(line)
	}
}

// run runs an action, whose dir starts at base. It is named as its step has it.
func (c *creator) run(ctx context.Context, step events.Step, a events.Action, base string) error {
	c.redactor.AddEnv(a.Env)
	title := c.redactor.Text(step.Action.Title())
	c.show(fmt.Sprintf("  %s: %s", step.ID, title))
	var err error
	if a.Wait != nil {
		err = c.wait(ctx, a)
	} else {
		err = c.runCommand(ctx, a, base)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", title, c.redactor.Message(err.Error()))
	}
	return nil
}

func (c *creator) wait(ctx context.Context, a events.Action) error {
	if a.Wait.Cluster != nil && c.cluster == nil {
		return c.noCluster
	}
	// What is in the way shows in the error of a wait that times out.
	return run.Wait(ctx, a, c.connect, func(string) {})
}

func (c *creator) connect(ctx context.Context) (*cluster.Clients, string, error) {
	clients, err := c.cluster.Connect(ctx, cluster.Options{})
	return clients, c.cluster.Namespace(), err
}

// runCommand tries a command until it succeeds or its retries are used up. As in
// Zarf, each try has the whole time limit, and none starts after it.
func (c *creator) runCommand(ctx context.Context, a events.Action, base string) error {
	setting := run.Setting{Dir: base, Env: os.Environ(), Kubeconfig: c.kubeconfig(), Lock: filepath.Join(c.scratch, "lock")}
	if c.cluster != nil {
		setting.Target = c.cluster.Target
	}
	limit, start := a.TimeLimit(), time.Now()
	for retries := valueOf(a.MaxRetries); ; retries-- {
		err := c.tryCommand(ctx, a, setting)
		if err == nil || retries == 0 || ctx.Err() != nil || errors.Is(err, run.ErrTimeout) || limit > 0 && time.Since(start) >= limit {
			return err
		}
	}
}

func (c *creator) tryCommand(ctx context.Context, a events.Action, setting run.Setting) error {
	var output io.Writer
	if !valueOf(a.Mute) {
		lines := &run.Output{Redact: c.redactor.Lines(), Show: func(lines []string) {
			for _, line := range lines {
				c.show("    | " + line)
			}
		}}
		defer lines.Tail() // shows a last line that has no line end
		output = lines
	}
	return run.Run(ctx, a, setting, output)
}

// valueOf returns the value of an optional key, or zero.
func valueOf[T any](key *T) (value T) {
	if key != nil {
		value = *key
	}
	return value
}
