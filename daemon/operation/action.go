package operation

import (
	"context"
	"errors"
	"strings"

	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// runAction runs one of the package's commands or waits, in the surroundings
// of the process that started the operation.
func (l *loop) runAction(stop context.Context, step events.Step, waiting func(string)) events.StepFinished {
	ctx, cancel := context.WithCancelCause(l.ctx)
	defer cancel(nil)
	defer context.AfterFunc(stop, func() { cancel(context.Cause(stop)) })()

	a, f := *step.Action, events.StepFinished{StepRef: step.StepRef, Outcome: events.Succeeded}
	var err error
	var manual string
	if a.Wait != nil {
		err = action.Wait(ctx, a, l.clients, l.site.Namespace(), waiting)
	} else {
		around := l.Home.surroundings(l.key)
		in := action.Setting{
			Dir: around.Dir, Env: around.Env, Kubeconfig: l.Home.runFile(l.key, "kubeconfig"), Lock: l.Home.runFile(l.key, "commands"),
		}
		f.Output, err = l.runCommand(ctx, a, in)
		manual = "run it yourself: " + action.Spell(a, in)
	}
	if err == nil {
		return f
	}

	f.Outcome, f.Reason, f.Message = events.Failed, events.ReasonActionFailed, a.Title()+": "+err.Error()
	if errors.Is(err, action.ErrTimeout) {
		f.Reason = events.ReasonTimeout
	}
	if last := strings.TrimSpace(f.Output); last != "" {
		f.Message += ": " + last[strings.LastIndex(last, "\n")+1:]
	}
	if f.Message = l.redactor.Message(f.Message); manual != "" {
		f.Manual = []string{l.redactor.Text(manual)}
	}
	return f
}

func (l *loop) runCommand(ctx context.Context, a events.Action, in action.Setting) (output string, err error) {
	if err := errors.Join(l.fence(), l.site.Pin(in.Kubeconfig)); err != nil {
		return "", err
	}
	l.redactor.AddEnv(in.Env)
	l.redactor.AddEnv(a.Env)
	if a.Mute != nil && *a.Mute {
		return "", action.Run(ctx, a, in, nil)
	}
	out := &action.Output{Redact: l.redactor.Text, Show: func(line string) { l.Progress.Notice("    | " + line) }}
	err = action.Run(ctx, a, in, out)
	return out.Tail(), err
}

// learnSecrets readies the redactor for a command, which may print anything
// that the package has put in the cluster.
func (l *loop) learnSecrets(p *projector.Package) error {
	if l.learned {
		return nil
	}
	for _, release := range p.Releases() {
		if err := l.helm.LearnSecrets(l.ctx, release); err != nil {
			return err
		}
	}
	l.learned = true
	return nil
}
