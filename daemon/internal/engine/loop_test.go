package engine_test

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
)

// complete runs an operation that must end, and returns its end.
func (s *system) complete(start events.OperationStarted) *events.OperationFinished {
	p, err := s.run(start, 0)
	require.NoError(s, err)
	s.checkLedger()
	return p.Operation.End
}

func TestEngineKnowsNeitherHelmNorACluster(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(listed), "go.etcd.io/bbolt")
	for path := range strings.FieldsSeq(string(listed)) {
		assert.NotRegexp(t, `^(helm\.sh|k8s\.io)/`, path)
	}
}

func TestStepsRunSideBySide(t *testing.T) {
	s := newSystem(t)
	var both sync.WaitGroup
	both.Add(2)
	meet := func(context.Context, *engine.Try) (events.Outcome, error) {
		both.Done()
		both.Wait()
		return events.Succeeded, nil
	}
	s.scripts["a/apply"], s.scripts["b/apply"] = meet, meet
	assert.Equal(t, events.Succeeded, s.complete(plan(events.Deploy, events.Policy{Parallel: 2}, "a/apply", "b/apply")).Outcome)
}

func TestFailingStepGetsItsRetriesAndSaysHowToGoOn(t *testing.T) {
	s := newSystem(t)
	s.scripts["a/uninstall"] = fail
	start := plan(events.Remove, events.Policy{Retries: 2, RetryDelay: 1}, "a/uninstall", "a/purge")
	start.Removes = []string{"a"}
	end := s.complete(start)
	assert.Equal(t, []string{"a/uninstall Failed", "a/uninstall Failed", "a/uninstall Failed"}, s.tries())
	assert.Contains(t, end.Manual, "or go on without it: decklog remove shop --skip a/uninstall")
}

func TestCancelStopsTheStepAndStartsNoOther(t *testing.T) {
	for via, cancel := range map[string]func(*system) func(){
		"SIGINT": func(s *system) func() {
			ctx, cancel := context.WithCancelCause(s.Context())
			s.cancel = ctx
			return func() { cancel(errors.New("SIGINT")) }
		},
		"decklog cancel": func(s *system) func() {
			return func() { s.appendAsAnother(engine.RequestCancel("decklog cancel")) }
		},
	} {
		t.Run(via, func(t *testing.T) {
			s := newSystem(t)
			s.scripts["a/apply"] = untilStopped(cancel(s))
			end := s.complete(plan(events.Deploy, events.Policy{}, "a/apply", "a/action/onFailure", "b/apply"))
			assert.Equal(t, events.ReasonCancelled, end.Reason)
			assert.Contains(t, end.Message, via)
			assert.Equal(t, []string{"a/apply", "a/action/onFailure"}, s.effects)
			assert.Equal(t, events.ReasonCancelled, s.state().Operation.Step("a/apply").Last.Reason)
		})
	}
}

func TestStepDoesNotActWithoutItsProjection(t *testing.T) {
	for reason, err := range map[events.Reason]error{
		events.ReasonUnrecorded: errors.New("forbidden"),
		events.ReasonSuperseded: engine.SupersededError{Writer: "zarf"},
	} {
		s := newSystem(t)
		s.projectErr = err
		assert.Equal(t, reason, s.complete(plan(events.Deploy, events.Policy{}, "a/apply", "b/apply")).Reason)
		assert.Empty(t, s.effects)
	}
}

func TestUnknownOutcomeLeavesTheOperationOpen(t *testing.T) {
	s := newSystem(t)
	s.scripts["a/apply"] = func(context.Context, *engine.Try) (events.Outcome, error) { return "", errors.New("no answer") }
	_, err := s.run(plan(events.Deploy, events.Policy{}, "a/apply"), 0)
	require.ErrorIs(t, err, engine.ErrLeftOpen)
	assert.ErrorContains(t, err, "NO ANSWER", "its text is redacted, which here means upper case")
	assert.True(t, s.state().Open())
	assert.Contains(t, s.state().Blocked, "NO ANSWER")
	assert.Empty(t, s.tries())
}

func TestOwnerThatWasTakenOverAppendsNothingMore(t *testing.T) {
	s := newSystem(t)
	s.scripts["a/apply"] = untilStopped(func() { s.appendAsAnother(home.Always(operationID, events.OperationResumed{})) })
	_, err := s.run(plan(events.Deploy, events.Policy{}, "a/apply"), 0)
	require.ErrorIs(t, err, engine.ErrTakenOver)
	all := s.events()
	assert.Equal(t, events.TypeOperationResumed, all[len(all)-1].Type)
}
