package guarantee

import (
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/events"
)

const operationLabel = "decklog.dev/operation"

// checkFinishing reports what an operation did for a dead owner beyond what that one had declared. It goes by what
// the dead owner itself sent to the server, and not by what the finishing operation says of it.
func (c *checker) checkFinishing() {
	for _, t := range c.tries {
		if t.op.Finishes == nil {
			continue
		}
		if fault := c.exceedsHandover(t); fault != "" {
			c.report(RecoveryDoesNoHarm, "step %s of operation %s, which finishes %s, %s", t.ID, t.op.id, t.op.Finishes.Operation, fault)
		}
	}
}

// exceedsHandover says what is wrong with a try of an operation that finishes another, or returns "".
func (c *checker) exceedsHandover(t *try) string {
	declared := c.declaredBy(t.op.Finishes.Operation)
	switch {
	case t.Kind == events.StepAction:
		return "ran a command that came from the cluster"
	case declared == nil:
		return "has no package secret that asked for it"
	case t.op.Policy != declared.Policy:
		return "had another policy than was declared"
	case t.op.Kind.Removes():
		if t.op.Kind != declared.Kind || !slices.ContainsFunc(declared.Steps, func(s events.Step) bool { return s.StepRef == t.StepRef }) {
			return "was no part of that operation"
		}
		return ""
	case !slices.ContainsFunc(declared.Applied, func(a events.AppliedChart) bool { return a.Release == t.Release }):
		return "undid a release that the policy does not cover"
	}
	if made := c.recordsMade(t.Release, t.from); len(made) > 0 && !isBy(made[len(made)-1], t.op) {
		return "undid another writer's revision"
	}
	return ""
}

// declaredBy returns the handover that an operation last wrote to its package secret, or nil.
func (c *checker) declaredBy(operation string) *events.Handover {
	for _, w := range slices.Backward(c.Writes) {
		if stored := sentRecord(w); stored != nil && stored.Operation == operation && !c.own(w) && stored.Package.Handover != nil {
			return stored.Package.Handover
		}
	}
	return nil
}

// recordsMade returns the writes that created a release's records before a time.
func (c *checker) recordsMade(release events.Release, before time.Time) []sandbox.Write {
	return slices.DeleteFunc(slices.Clone(c.Writes), func(w sandbox.Write) bool {
		of, isRecord := recordOf(w.Subject)
		return !isRecord || of != release || !creates(w) || !w.Time.Before(before)
	})
}

// isBy reports whether a finishing operation made a record, or one of those whose work it has taken up.
func isBy(made sandbox.Write, finishing *op) bool {
	author := authorOf(made)
	return author == finishing.id || finishing.Finishes.Includes(author)
}

// firstMadeBy reports whether an operation made the first revision that a release had at some time.
func (c *checker) firstMadeBy(release events.Release, operation string, at time.Time) bool {
	for _, w := range slices.Backward(c.recordsMade(release, at)) {
		if strings.HasSuffix(w.Name, ".v1") {
			return authorOf(w) == operation
		}
	}
	return false
}

// authorOf returns the operation that created one of Helm's records, or "" if another tool did.
func authorOf(made sandbox.Write) string {
	if sent := sentSecret(made); sent != nil && byDecklog(made) {
		return sent.Labels[operationLabel]
	}
	return ""
}
