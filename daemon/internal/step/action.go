package step

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/daemon/internal/removal/onremove"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// runAction runs one of the package's commands or waits, in the context of the
// process that started the operation.
type runAction struct {
	local
	// resumed is set if an earlier deploy has finished the action.
	resumed bool
}

// captures reports whether an action's output goes into variables or values.
func captures(a events.Action) bool { return len(a.SetVariables)+len(a.SetValues) > 0 }

// Check finds a command that needs a program which is not there.
func (r *runAction) Check(context.Context, Plan) error {
	a := r.step.Action
	if _, err := action.Script(a.Cmd, append(os.Environ(), a.Env...)); err != nil {
		return fmt.Errorf("component %s, command %q: %w", r.step.Component, r.Redactor.Command(a.Title()), err)
	}
	return nil
}

func (r *runAction) Prepare(ctx context.Context, p *projector.Package) (engine.Intent, error) {
	if r.Exec.unreadable != nil {
		return engine.Intent{}, r.Exec.unreadable
	}
	intent, err := r.local.Prepare(ctx, p)
	if resume := r.Deploy.Resume; resume.Key != nil && !r.step.Cleanup {
		intent.Values = resume.inputs(r.step, r.scope)
		r.resumed = resume.skips(r.step, intent.Values)
	}
	if r.resumed {
		intent.Resumed, intent.Projection = true, engine.OnProceed
	}
	return intent, err
}

func (r *runAction) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	if r.resumed {
		return events.StepFinished{StepRef: r.step.StepRef, Outcome: events.Skipped, Reason: events.ReasonResumed, Message: "the unfinished deploy has finished it"}, nil
	}
	r.sayWhyAgain()
	op, planned := t.Package.Operation, *r.step.Action
	setting := action.Setting{
		Dir: r.Exec.Dir, Env: r.Exec.Env, Variables: r.scope.Env(), Target: r.Cluster.Target,
		Kubeconfig: r.Home.KubeconfigFile(r.Key), Lock: r.Home.CommandLockFile(r.Key),
	}
	if r.Key.Local() {
		setting.Kubeconfig = r.Cluster.Target.Kubeconfig
	}
	r.LearnScope(r.scope)
	var output string
	a, err := r.Exec.action(r.step.ID)
	if err == nil {
		a, err = r.scope.Bind(a)
		r.Redactor.AddAction(a)
	}
	if err == nil && a.Wait != nil {
		err = action.Wait(ctx, a, r.connect, t.Waiting)
	} else if err == nil {
		output, err = r.runCommand(ctx, a, setting, r.margin(op.Policy))
	}

	if last := strings.TrimSpace(output); err != nil && last != "" {
		err = fmt.Errorf("%w: %s", err, last[strings.LastIndex(last, "\n")+1:])
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", r.Redactor.Command(planned.Title()), err)
	}
	f := r.outcome(events.ReasonActionFailed, err)
	if err == nil {
		return f, nil // what a command prints may be any secret, and only a failure needs explaining
	}
	f.Output = output
	if op.Kind != events.Deploy && r.Exec.refusal == nil {
		f.Manual = r.byHand(planned, setting)
	}
	return f, nil
}

// sayWhyAgain explains an action that a resumed deploy runs although it had finished.
func (r *runAction) sayWhyAgain() {
	switch resume := r.Deploy.Resume; {
	case resume.MaySkip(r.step):
		r.Notice("    " + r.step.ID + " runs again, as an action before it has given another output")
	case resume.HasFinished(r.step.ID):
		r.Notice("    " + r.step.ID + " runs again, as its output is not on record")
	}
}

// byHand spells a removal's command for a person to run. It spells none that would be other than the package's.
func (r *runAction) byHand(planned events.Action, setting action.Setting) []string {
	mayReadUnnamed := len(r.scope.Variables)+len(r.scope.Constants) > 0 && action.RunsOtherPrograms(planned.Cmd)
	if planned.Wait != nil || mayReadUnnamed || !onremove.StandsAlone(planned) {
		return nil
	}
	line := "run it yourself: " + action.Spell(planned, setting, reference.EnvNames(planned, setting.Dir)...)
	if r.Redactor.Text(line) != line {
		return nil
	}
	return []string{line}
}

// connect is an [action.Connect]. An operation without a cluster reads the
// kubeconfig each time, so that it can wait for one that a command is making.
func (r *runAction) connect(ctx context.Context) (*cluster.Clients, string, error) {
	if !r.Key.Local() {
		return r.Clients, r.Cluster.Namespace(), nil
	}
	c, err := cluster.Locate(cluster.Access{Kubeconfig: r.Cluster.Target.Kubeconfig, Env: r.Exec.Env, Ledger: r.Home.Ledger.ID(), Trace: r.Trace})
	if err != nil {
		return nil, "", err
	}
	clients, err := c.Connect(ctx, cluster.Options{})
	return clients, c.Namespace(), err
}

// awaitCluster returns nil once commands may use the operation's cluster, if it has one.
func (r *runAction) awaitCluster(ctx context.Context, kubeconfig string) error {
	if r.Key.Local() {
		return nil
	}
	r.Exec.writeKubeconfig.Do(func() { r.Exec.kubeconfigErr = r.Cluster.Pin(kubeconfig) })
	return errors.Join(r.AwaitLease(ctx), r.Exec.kubeconfigErr)
}

// runCommand shows a command's output, and returns the end of it, both redacted.
func (r *runAction) runCommand(ctx context.Context, a events.Action, setting action.Setting, margin string) (output string, err error) {
	if err := r.awaitCluster(ctx, setting.Kubeconfig); err != nil {
		return "", err
	}
	r.Redactor.AddEnv(slices.Concat(r.Exec.Env, a.Env))
	out := &action.Output{Redact: r.Redactor.Lines(), Show: func(lines []string) { r.Output(margin, lines) }}
	muted := a.Mute != nil && *a.Mute
	switch {
	case captures(a):
		// Its standard error may repeat its result, so that is shown once the redactor knows it.
		stderr := &action.Buffer{}
		err = r.capture(ctx, a, setting, stderr)
		if !muted {
			_, _ = out.Write([]byte(stderr.String()))
		}
	case muted:
		err = action.Run(ctx, a, setting, nil)
	default:
		err = action.Run(ctx, a, setting, out)
	}
	return out.Tail(), err
}

// capture runs a command whose standard output goes into the scope and nowhere else.
func (r *runAction) capture(ctx context.Context, a events.Action, setting action.Setting, stderr *action.Buffer) error {
	stdout := &action.Buffer{}
	setting.Capture = stdout
	failure := action.Run(ctx, a, setting, stderr)
	return r.Exec.update(func() error {
		shared := r.Exec.Scope
		defer r.LearnScope(shared)
		if slices.ContainsFunc(a.SetVariables, func(v events.SetVariable) bool { return v.Sensitive || shared.Variables[v.Name].Sensitive }) {
			r.Redactor.AddSecrets(strings.TrimSpace(stdout.String()))
		}
		switch {
		case failure != nil:
			return failure
		case stdout.Overflowed():
			return errors.New("its output is over 10 MiB, which is too much for a variable or a value")
		}
		return shared.Capture(a, stdout.String())
	})
}
