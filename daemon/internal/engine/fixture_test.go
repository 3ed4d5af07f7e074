package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

const operationID = "op"

var (
	key      = events.Key{Cluster: "c", StateNamespace: "zarf", Package: "shop"}
	errCrash = fmt.Errorf("crashed: %w", context.Canceled)
)

// script says what a try of a step does. The default has its effect, and succeeds.
type script func(ctx context.Context, t *engine.Try) (events.Outcome, error)

// system is a real home, and a stand-in for everything outside it.
type system struct {
	*testing.T
	home    *home.Home
	scripts map[string]script
	// prepares says what some steps do before their start.
	prepares map[string]func() error
	// projectErr, if set, is what a projection returns.
	projectErr error
	cancel     context.Context

	mu sync.Mutex
	// effects lists the steps that have acted, in order.
	effects []string
	// shown is the last of the projections.
	shown       projector.Shown
	projections int
}

func newSystem(t *testing.T) *system {
	h, err := home.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return &system{T: t, home: h, scripts: map[string]script{}}
}

// plan returns an operation of steps written as "component/kind", each after the one before it in its component.
func plan(kind events.OperationKind, policy events.Policy, ids ...string) events.OperationStarted {
	start, last := events.OperationStarted{Kind: kind, Policy: policy}, map[string][]string{}
	for _, id := range ids {
		component, rest, _ := strings.Cut(id, "/")
		stepKind, cleanup := strings.CutSuffix(rest, "/onFailure")
		step := events.Step{StepRef: events.StepRef{ID: id, Kind: events.StepKind(stepKind), Component: component}, Cleanup: cleanup, Retries: policy.Retries}
		if step.Kind != events.StepAction {
			step.Release = events.Release{Namespace: "ns", Name: component}
		}
		if !cleanup {
			step.Needs, last[component] = last[component], []string{id}
		}
		start.Steps = append(start.Steps, step)
	}
	return start
}

// run is one process's life. It opens the operation with a payload, and dies
// once it has appended a number of events, or never if that is zero.
func (s *system) run(opening events.Payload, dieAfter int) (*projector.Package, error) {
	ctx, stop := context.WithCancelCause(s.Context())
	defer stop(nil)
	var counting sync.Mutex
	writer := home.Writer{Home: s.home, Actor: events.Actor{User: "ann", Host: "desk"}, Appended: func(events.Event) {
		counting.Lock()
		defer counting.Unlock()
		dieAfter--
		if dieAfter == 0 {
			stop(errCrash)
		}
	}}
	owner, _, err := engine.Own(ctx, stop, engine.Config{Writer: writer, Key: key, Cancel: s.cancel, Redact: strings.ToUpper, Notice: func(string) {}})
	require.NoError(s, err)
	appended, err := owner.Record(home.Always(operationID, opening))
	require.NoError(s, err)
	p, err := owner.Run(appended, engine.Effects{
		Step:    func(planned events.Step) engine.Step { return scriptedStep{s, planned} },
		Project: func() (projector.Shown, error) { return s.project(ctx) },
		Notify:  func(*projector.Operation, ...events.Event) {},
	})
	if err != nil {
		return nil, owner.LeaveOpen(err)
	}
	return p, nil
}

func (s *system) project(ctx context.Context) (projector.Shown, error) {
	p, err := s.home.Package(ctx, key)
	if err := errors.Join(err, s.projectErr); err != nil {
		return projector.Shown{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = projector.Shown{State: p, Outlook: p.Outlook()}
	s.projections++
	return s.shown, nil
}

func (s *system) state() *projector.Package {
	p, err := s.home.Package(s.Context(), key)
	require.NoError(s, err)
	return p
}

// appendAsAnother appends as a process that does not own the package.
func (s *system) appendAsAnother(decide home.Decision) {
	_, err := home.Writer{Home: s.home, Actor: events.Actor{User: "bob"}, Appended: func(events.Event) {}}.Record(s.Context(), key, decide)
	assert.NoError(s, err)
}

func (s *system) events() (all []events.Event) {
	for e, err := range s.home.Ledger.Events(s.Context(), ledger.Query{}) {
		assert.NoError(s, err)
		all = append(all, e)
	}
	return all
}

// tries lists each try that has ended, as "step outcome".
func (s *system) tries() (all []string) {
	for _, e := range s.events() {
		if payload, _ := e.Payload(); e.Type == events.TypeStepFinished {
			f := payload.(events.StepFinished)
			all = append(all, f.ID+" "+string(f.Outcome))
		}
	}
	return all
}

// act has a step's effect, and checks that its start is on disk and that the projection covers it.
func (s *system) act(id string) {
	var started uint64
	var try events.StepStarted
	for _, e := range s.events() {
		if payload, _ := e.Payload(); e.Type == events.TypeStepStarted && payload.(events.StepStarted).ID == id {
			started, try = e.Seq, payload.(events.StepStarted)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.NotZero(s, started, "%s acts before its start is on disk", id)
	assert.True(s, s.shown.State.Head.Seq >= started || s.shown.Announces(try), "%s acts before the projection covers it", id)
	s.effects = append(s.effects, id)
}

type scriptedStep struct {
	*system
	step events.Step
}

func (s scriptedStep) Prepare(context.Context, *projector.Package) (engine.Intent, error) {
	if prepare := s.prepares[s.step.ID]; prepare != nil {
		return engine.Intent{}, prepare()
	}
	return engine.Intent{}, nil
}

func (s scriptedStep) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	f := events.StepFinished{StepRef: s.step.StepRef, Outcome: events.Succeeded}
	if t.Lifetime.Err() != nil {
		return f, errCrash
	}
	s.act(s.step.ID)
	if s.step.Kind == events.StepApply { // a further append, to die at between the effect and the outcome
		return s.finish(ctx, t, f, t.Record(events.ReleaseStatusChanged{StepRef: s.step.StepRef, Status: "deployed"}))
	}
	return s.finish(ctx, t, f, nil)
}

func (s scriptedStep) finish(ctx context.Context, t *engine.Try, f events.StepFinished, err error) (events.StepFinished, error) {
	if script := s.scripts[s.step.ID]; script != nil && err == nil {
		f.Outcome, err = script(ctx, t)
	}
	if f.Outcome == events.Failed {
		f.Reason = events.ReasonChartFailed
	}
	return f, err
}

// Resolve can tell what became of an apply, as Helm's storage would, and of nothing else.
func (s scriptedStep) Resolve(context.Context, *engine.Try) (events.StepFinished, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := events.StepFinished{StepRef: s.step.StepRef, Outcome: events.Undetermined, Reason: events.ReasonInterrupted}
	switch {
	case s.step.Kind != events.StepApply:
	case slices.Contains(s.effects, s.step.ID) && s.scripts[s.step.ID] == nil:
		f.Outcome, f.Reason = events.Succeeded, ""
	default:
		f.Outcome = events.Failed
	}
	return f, nil
}

func fail(context.Context, *engine.Try) (events.Outcome, error) { return events.Failed, nil }

// untilStopped does something, and then waits until its try is stopped.
func untilStopped(first func()) script {
	return func(ctx context.Context, _ *engine.Try) (events.Outcome, error) {
		first()
		<-ctx.Done()
		return events.Failed, nil
	}
}
