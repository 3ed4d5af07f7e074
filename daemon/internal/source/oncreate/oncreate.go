// Package oncreate runs a source's onCreate actions. They belong to the build, so no event tells of them.
package oncreate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/events"
)

// Options say how a source's onCreate actions run.
type Options struct {
	// Confirm, if set, is shown all the actions before the first runs, with their
	// build-time tokens unfilled. Its error ends the load. Without it they run unasked.
	Confirm func([]events.Step) error
	// Notice, if set, is given each line of progress and of output, with secrets masked.
	Notice func(string)
	// Access leads to the cluster that the actions' commands and waits see.
	Access cluster.Access
}

// ErrActionFailed is wrapped by the error of an onCreate action that ran and failed.
var ErrActionFailed = errors.New("onCreate action failed")

// Runner runs the actions of a plan. The zero value has none.
type Runner struct {
	plan  Plan
	store content.Store
	shell *shell
}

// Start gets consent for a plan's actions, which are an error if opts is nil. Their output is shown
// without those values of the build-time tokens that are secret. The caller calls Close.
func Start(plan Plan, opts *Options, store content.Store, tokens map[string]string) (Runner, error) {
	switch {
	case plan.IsEmpty():
		return Runner{}, nil
	case opts == nil:
		return Runner{}, plan.all[0].at.Errorf("the source has onCreate actions, which run only if asked; set the option OnCreate, or %s", zarfyaml.UseArchive)
	}
	shown := make([]events.Step, len(plan.all))
	for i, a := range plan.all {
		if _, err := action.Script(a.filled.Cmd, append(os.Environ(), a.filled.Env...)); err != nil {
			return Runner{}, a.at.Errorf("the onCreate action cannot run: %w", err)
		}
		shown[i] = a.Step
	}
	if opts.Confirm != nil {
		if err := opts.Confirm(shown); err != nil {
			return Runner{}, err
		}
	}
	var err error
	if store.Dir, err = filepath.Abs(store.Dir); err != nil {
		return Runner{}, err
	}
	shell, err := newShell(*opts, store.Temp, tokens)
	return Runner{plan, store, shell}, err
}

// Around calls read between a component's before and after actions.
func (r Runner) Around(ctx context.Context, component string, read func() error) error {
	if err := r.run(ctx, r.plan.before[component]); err != nil {
		return err
	}
	if err := read(); err != nil {
		return err
	}
	return r.run(ctx, r.plan.after[component])
}

func (r Runner) run(ctx context.Context, actions []plannedAction) error {
	for _, planned := range actions {
		a, base := planned.filled, r.store.Dir
		if a.Dir != nil && strings.HasPrefix(*a.Dir, zarfyaml.SkeletonPrefix) {
			base = r.store.Resolve(*a.Dir)
			a.Dir = nil
		}
		if err := r.shell.run(ctx, planned.Step, a, base); err != nil {
			return planned.at.Errorf("%w: %w; nothing was deployed", ErrActionFailed, err)
		}
	}
	return nil
}

// Close deletes the kubeconfig that the commands were given.
func (r Runner) Close() {
	if r.shell != nil {
		_ = os.RemoveAll(r.shell.scratch)
	}
}
