package session

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/plan"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Setup is what sets the steps of one operation apart from those of another.
type Setup struct {
	// Source is the package that a deploy works from. Its scope is written to as commands run.
	Source *spec.Package

	// The rest is as in [helm.Client].
	Style    helm.Style
	Rendered *helm.Rendered
	Checked  func([]*unstructured.Unstructured)
	Notes    func(events.Release, string)
	Approve  func(events.Release, []*unstructured.Unstructured) error
}

// NewSteps returns what checks, compares or carries out the steps of one operation. It has a Helm client of its own.
func (s *Session) NewSteps(setup Setup) *step.Env {
	return &step.Env{
		Key: s.Key, Home: s.Caller.Home, Cluster: s.Site.Cluster, Clients: s.Clients, Helm: s.newHelm(setup), State: s.Store,
		Redactor: s.Redactor, AwaitLease: s.awaitLease, Source: setup.Source,
		Notice: s.Caller.Notice, Output: s.Caller.Output, Warn: s.Warn, Trace: s.trace,
		ShowLogs: !s.Caller.Actor.Daemon, // what a daemon says goes to a file
	}
}

// RecordedSteps is [Session.NewSteps] for an operation that works from a package's record.
func (s *Session) RecordedSteps(p *projector.Package) *step.Env {
	return s.NewSteps(Setup{Style: RecordedStyle(p)})
}

// RecordedStyle is how an operation without a source treats a package's releases.
func RecordedStyle(p *projector.Package) helm.Style {
	if p.Definition.MadeByInstall() {
		return helm.Style{Plain: &spec.ChartOptions{}}
	}
	return helm.Style{Sensitive: p.Definition.HasSensitiveVariables()}
}

func (s *Session) newHelm(setup Setup) *helm.Client {
	return &helm.Client{
		Clients: s.Clients, Watches: s.watches, Key: s.Key, Redactor: s.Redactor, Closed: s.closed,
		Style: setup.Style, Rendered: cmp.Or(setup.Rendered, &helm.Rendered{}), Checked: setup.Checked, Notes: setup.Notes, Approve: setup.Approve,
	}
}

// closed reports whether an operation has ended. If the ledger cannot say, it
// ends the session, so that nothing is done on a guess.
func (s *Session) closed(operation string) bool {
	closed, err := s.Caller.Home.Closed(s.Ctx, operation)
	if err != nil {
		s.end(err)
	}
	return closed
}

// DiffSteps adds what a plan's steps would do to a diff. It returns what the part of each release rests on.
func DiffSteps(ctx context.Context, steps *step.Env, whole step.Plan, to *diff.Package) (bases []plan.Basis, err error) {
	for _, planned := range whole.Steps {
		if planned.Action != nil && !planned.Cleanup {
			to.Commands = append(to.Commands, diff.Command{Step: planned.ID, Title: steps.Redactor.Command(planned.Action.Title())})
		}
		change, err := steps.New(planned).Diff(ctx, whole)
		if err != nil {
			return nil, err
		}
		to.Pushes = append(to.Pushes, change.Pushes...)
		if change.Detail != nil {
			change.Detail.Component = planned.Component
			to.Releases = append(to.Releases, change.Detail.Release)
			bases = append(bases, change.Detail.Basis)
		}
	}
	return bases, nil
}
