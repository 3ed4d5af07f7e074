package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
)

const (
	// maxNamed is how many objects a summary names, and maxCauses how many symptoms an error does.
	maxNamed  = 5
	maxCauses = 3
)

// Pending is an object that a wait is not done with.
type Pending struct {
	events.Object
	Missing    string
	Finalizers []string
	// Pod names one of its pods that is not ready, and that pod's state.
	Pod string
	// Symptoms say what is wrong with it, the gravest first. If nothing is at the moment, they are the last that were seen.
	Symptoms []Symptom
}

// Troubled reports whether the object has a symptom that would fail a wait, at once or after its grace.
func (p Pending) Troubled() bool {
	return slices.ContainsFunc(p.Symptoms, func(s Symptom) bool { return s.severity != transient })
}

// Held reports whether the object has a finalizer other than the garbage collector's.
func (p Pending) Held() bool {
	return slices.ContainsFunc(p.Finalizers, func(name string) bool { return name != metav1.FinalizerDeleteDependents })
}

func (p Pending) String() string {
	text := fmt.Sprintf("%s (%s)", p.Object, p.Missing)
	if p.Pod != "" {
		text += ", whose " + p.Pod
	}
	return text
}

// State says what the object lacks, without naming it.
func (p Pending) State() string {
	if p.Pod == "" {
		return p.Missing
	}
	return p.Missing + "; " + p.Pod
}

// rank puts first the objects that the others may only be waiting for.
func (p Pending) rank() int {
	switch {
	case len(p.Symptoms) > 0:
		return 0
	case p.Held():
		return 1
	}
	return 2
}

func sortPending(pending []Pending) {
	slices.SortStableFunc(pending, func(a, b Pending) int { return cmp.Compare(a.rank(), b.rank()) })
}

// UnfinishedError is returned when the context ends before the wait does.
type UnfinishedError struct {
	Pending []Pending
	// Cause is that of the context.
	Cause error
}

func (e *UnfinishedError) Error() string {
	var symptoms []Symptom
	for _, p := range e.Pending {
		symptoms = append(symptoms, p.Symptoms...)
	}
	return fmt.Sprintf("%v while waiting for %s%s", e.Cause, summary(e.Pending), causes(bySeverity(symptoms)))
}

func (e *UnfinishedError) Unwrap() error { return e.Cause }

func summary(pending []Pending) string {
	if len(pending) == 0 {
		return "the API server"
	}
	var parts []string
	for _, p := range pending[:min(len(pending), maxNamed)] {
		parts = append(parts, p.String())
	}
	if len(pending) > maxNamed {
		parts = append(parts, fmt.Sprintf("and %d more", len(pending)-maxNamed))
	}
	return strings.Join(parts, ", ")
}

// causes returns the first few symptoms, for the end of an error's text.
func causes(symptoms []Symptom) (text string) {
	for _, s := range symptoms[:min(len(symptoms), maxCauses)] {
		text += "; " + s.String()
	}
	return text
}
