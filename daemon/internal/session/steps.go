package session

import (
	"slices"

	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// NewSteps returns what checks, previews or carries out the steps of one operation. deploy is zero unless that is a deploy.
// The definitions are those that the package has before and after it: what either calls sensitive is masked.
func (s *Session) NewSteps(deploy step.Deploy, definitions ...events.Definition) *step.Env {
	return &step.Env{
		Key: s.Key, Home: s.Caller.Home, Cluster: s.Site.Cluster, Clients: s.Clients, Watches: s.watches, Helm: s.Helm, State: s.Store,
		Redactor: s.Redactor, AwaitLease: s.awaitLease, Deploy: deploy,
		Notice: s.Caller.Notice, Output: s.Caller.Output, Warn: s.Warn, Trace: s.trace,
		Sensitive: slices.ContainsFunc(definitions, events.Definition.HasSensitiveVariables),
		ShowLogs:  !s.Caller.Actor.Daemon, // what a daemon says goes to a file
	}
}

// RecordedSteps is [Session.NewSteps] for an operation that works from a package's record.
func (s *Session) RecordedSteps(p *projector.Package) *step.Env {
	return s.NewSteps(step.Deploy{}, p.Definition)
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
