package resource_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/resource"
)

var (
	shop = events.Key{StateNamespace: "zarf", Package: "shop", Override: "blue"}
	noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
)

func TestDescribe(t *testing.T) {
	p := &projector.Package{Key: shop, Definition: events.Definition{Version: "1.0"}}
	got := resource.Describe(p, resource.Package{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"theirs"}}})
	assert.Equal(t, metav1.TypeMeta{APIVersion: "decklog.dev/v1alpha1", Kind: "Package"}, got.TypeMeta)
	assert.Equal(t, metav1.ObjectMeta{Name: "shop-override-blue", Namespace: "zarf", Finalizers: []string{"theirs", resource.Finalizer}}, got.ObjectMeta)
	assert.Equal(t, resource.Spec{Package: "shop", Override: "blue", Version: "1.0"}, got.Spec)
	assert.Equal(t, got, resource.Describe(p, got))

	deleted := resource.Package{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: noon}}}
	assert.Empty(t, resource.Describe(p, deleted).Finalizers, "the API server refuses a new finalizer now")
}

func TestStatusOf(t *testing.T) {
	p := &projector.Package{Changed: noon, Record: events.Record{
		Phase: events.PhaseRemovalFailed, Reason: events.ReasonTimeout, Message: "slow", Manual: []string{"do it"}, Generation: 3,
		Components: []events.Component{{Name: "front", Charts: []events.Chart{{
			Release: events.Release{Namespace: "ns", Name: "web"}, Revision: events.Revision{Number: 2}, Status: events.StatusFailed,
		}}}},
	}}
	p.Operation = &projector.Operation{Steps: []*projector.StepState{
		{Tries: 5, Last: projector.Result{Outcome: events.Succeeded}},
		{Tries: 3, Last: projector.Result{Outcome: events.Failed}},
		{},
	}}
	assert.Equal(t, resource.Status{
		Phase: events.PhaseRemovalFailed, Reason: events.ReasonTimeout, Message: "slow", Manual: []string{"do it"},
		Generation: 3, ObservedGeneration: 7, RetryAttempt: 2,
		Charts: []resource.Chart{{Component: "front", Namespace: "ns", Release: "web", Revision: 2, Status: events.StatusFailed}},
		Conditions: []metav1.Condition{{
			Type: "Ready", Status: metav1.ConditionFalse, Reason: "RemovalFailed", Message: "slow",
			ObservedGeneration: 7, LastTransitionTime: metav1.NewTime(noon),
		}},
	}, resource.StatusOf(p, resource.Package{ObjectMeta: metav1.ObjectMeta{Generation: 7}}))
}

func TestReadyIsDatedFromItsLastTransition(t *testing.T) {
	var current resource.Package
	for minute, tt := range []struct {
		phase events.Phase
		ready metav1.ConditionStatus
		since int
	}{
		{events.PhaseDeploying, metav1.ConditionFalse, 0},
		{events.PhaseFailed, metav1.ConditionFalse, 0},
		{events.PhaseReady, metav1.ConditionTrue, 2},
		{events.PhaseRemoving, metav1.ConditionFalse, 3},
	} {
		p := &projector.Package{Record: events.Record{Phase: tt.phase}, Changed: noon.Add(time.Duration(minute) * time.Minute)}
		current.Status = resource.StatusOf(p, current)
		require.Len(t, current.Status.Conditions, 1)
		assert.Equal(t, tt.ready, current.Status.Conditions[0].Status, tt.phase)
		assert.Equal(t, tt.since, current.Status.Conditions[0].LastTransitionTime.Minute(), tt.phase)
	}
}

func eventsOf(t *testing.T, seq uint64, kind events.OperationKind, payload events.Payload) []corev1.Event {
	t.Helper()
	e, err := events.New(shop, "op", events.Actor{User: "ann", Host: "desk"}, payload)
	require.NoError(t, err)
	e.Seq, e.Time = seq, noon
	return resource.Events(e, &projector.Operation{ID: "op", Kind: kind})
}

func TestEvents(t *testing.T) {
	start := func(kind events.StepKind) events.StepStarted {
		return events.StepStarted{Step: events.Step{StepRef: events.StepRef{ID: "step", Kind: kind}}, Try: 2}
	}
	failed := events.StepFinished{StepRef: events.StepRef{ID: "step"}, Try: 2, Outcome: events.Failed, Message: "refused"}
	for _, tt := range []struct {
		kind    events.OperationKind
		payload events.Payload
		want    string
	}{
		{events.Deploy, events.OperationStarted{}, "Normal DeployStarted: deploy started by ann@desk as operation op"},
		{events.Deploy, start(events.StepApply), ""},
		{events.Deploy, start(events.StepUninstall), "Normal RemovalInProgress: step, try 2"},
		{events.Remove, start(events.StepAction), "Normal RemovalInProgress: step, try 2"},
		{events.Remove, failed, "Warning RemovalStepFailed: step, try 2: refused"},
		{events.Remove, events.StepFinished{Outcome: events.Succeeded}, ""},
		{events.Prune, events.OperationFinished{Outcome: events.Succeeded}, "Normal RemovalSucceeded: prune finished as operation op"},
		{
			events.Remove, events.OperationFinished{Outcome: events.Failed, Reason: events.ReasonTimeout, Message: "slow", Manual: []string{"do it"}},
			"Warning RemovalFailed: Timeout: slow\nManual step 1: do it",
		},
	} {
		got := ""
		for _, e := range eventsOf(t, 1, tt.kind, tt.payload) {
			got += fmt.Sprintf("%s %s: %s", e.Type, e.Reason, e.Message)
		}
		assert.Equal(t, tt.want, got)
	}
}

func TestTheSizeLimitCostsNoManualStep(t *testing.T) {
	long := strings.Repeat("é", 1500)
	all := ""
	for _, e := range eventsOf(t, 1, events.Remove, events.OperationFinished{
		Outcome: events.Failed, Message: strings.Repeat("ü", 1000), Manual: []string{"first", long, "last"},
	}) {
		assert.LessOrEqual(t, len(e.Message), 1024)
		assert.True(t, utf8.ValidString(e.Message))
		all += strings.TrimPrefix(e.Message, "Manual step 2, continued: ")
	}
	for _, want := range []string{"ü ...", "Manual step 1: first", "Manual step 2: " + long, "Manual step 3: last"} {
		assert.Contains(t, all, want)
	}
}

func TestEventNamesSortInTheOrderOfEvents(t *testing.T) {
	end := events.OperationFinished{Outcome: events.Failed, Manual: []string{strings.Repeat("x", 12<<10)}}
	var names []string
	for seq := range uint64(20) {
		for _, e := range eventsOf(t, seq, events.Remove, end) {
			names = append(names, e.Name)
		}
	}
	require.Greater(t, len(names), 200)
	assert.IsIncreasing(t, names)
}
