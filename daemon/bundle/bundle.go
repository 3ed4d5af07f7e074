// Package bundle deploys, compares and removes the packages of a UDS bundle, one after another until
// one fails. Each package gets an ordinary operation of its own, so a bundle has no state to recover.
package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// Run is a bundle, and the cluster to take it to.
type Run struct {
	Runner *operation.Runner
	// Bundle must have been checked, unless it is to be removed.
	Bundle *load.Bundle
	// Request is the template for each member's. It needs a Site, and of its Key only the state namespace counts.
	Request operation.Request
	// OverrideTimeouts lets the request's timeout count even for the members that have their own.
	OverrideTimeouts bool
}

// Result is what became of one member.
type Result struct {
	Member *load.Member
	// Skipped says why nothing was done.
	Skipped string
	// Operations are those of a deploy or a removal that have ended.
	Operations []operation.Result
	// Diff and Preview are set by the calls of those names.
	Diff    *diff.Package
	Preview []operation.Change
	// Err is the error that has stopped the bundle at this member.
	Err error
}

// Failed reports whether the member has stopped the bundle, by an error or by an operation that failed.
func (r Result) Failed() bool {
	return r.Err != nil || slices.ContainsFunc(r.Operations, func(ended operation.Result) bool {
		return ended.Operation.End.Outcome != events.Succeeded
	})
}

// record notes the operations that a runner's call has ended, and the call's error.
func (r *Result) record(err error, ended ...operation.Result) {
	r.Err = err
	if !errors.Is(err, operation.ErrLeftOpen) && len(ended) > 0 && ended[0].Operation != nil {
		r.Operations = ended
	}
}

func (r Run) requestFor(m *load.Member) operation.Request {
	req := r.Request
	stateNamespace := cmp.Or(req.Key.StateNamespace, operation.DefaultStateNamespace)
	req.Key = events.Key{Cluster: req.Site.ID, StateNamespace: stateNamespace, Package: m.Name, Override: m.Namespace}
	if m.Timeout > 0 && !r.OverrideTimeouts {
		req.Policy.Timeout = events.Duration(m.Timeout)
	}
	return req
}

// skipReasons says why each member that is left out is.
type skipReasons map[*load.Member]string

// inTurn calls work for each member that is not skipped, until one fails. It returns a
// result for every member, or none if its error matches [operation.ErrInput].
func inTurn(members []*load.Member, skipped skipReasons, work func(*Result)) ([]Result, error) {
	var err error
	var stopped, changed bool
	results := make([]Result, len(members))
	for i, m := range members {
		result := &results[i]
		*result = Result{Member: m, Skipped: skipped[m]}
		switch {
		case result.Skipped != "":
		case stopped:
			result.Skipped = "the bundle stopped before it"
		default:
			work(result)
			err = result.Err
			stopped = result.Failed()
			changed = changed || len(result.Operations) > 0
		}
	}
	switch {
	case !errors.Is(err, operation.ErrInput):
		return results, err
	case changed:
		return results, errors.New(err.Error()) // ErrInput would promise that nothing was changed
	}
	return nil, err
}

func refusef(format string, args ...any) error { return operation.Refuse(fmt.Errorf(format, args...)) }
