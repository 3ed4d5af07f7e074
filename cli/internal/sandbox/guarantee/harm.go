package guarantee

import (
	"bytes"
	"slices"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/events"
)

func (c *checker) checkHarm() {
	for _, t := range c.tries {
		if uninstalls(t) && !t.op.Kind.Removes() && t.op.Kind != events.Rollback && !c.undoesAnInstall(t) {
			c.report(RecoveryDoesNoHarm, "the %s %s uninstalled %s, which nobody had asked for", t.op.Kind, t.op.id, t.Release)
		}
	}
	c.checkFinishing()
	for i, w := range c.Writes {
		if tries := c.triesDuring(w); c.own(w) && !isBookkeeping(w.Subject) && len(tries) > 0 {
			c.checkAuthorized(w, tries, c.Writes[:i])
			if w.Verb == "delete" {
				c.checkDeletion(w, tries, c.Writes[:i])
			}
		}
	}
}

// undoesAnInstall reports whether a try uninstalls a release that its own deploy installed, or the one
// that it finishes, under the policy rollback.
func (c *checker) undoesAnInstall(t *try) bool {
	if f := t.op.Finishes; f != nil {
		return f.Policy.OnFailure == events.RollBack && c.firstMadeBy(t.Release, f.Operation, t.from)
	}
	return t.op.Policy.OnFailure == events.RollBack && slices.ContainsFunc(c.tries, func(apply *try) bool {
		return apply.op == t.op && apply.Kind == events.StepApply && apply.Release == t.Release && !apply.Found.Latest.Exists()
	})
}

// checkAuthorized reports a write that none of the tries was allowed to make.
func (c *checker) checkAuthorized(w sandbox.Write, tries []*try, earlier []sandbox.Write) {
	all := func(holds func(*try) bool) bool {
		return !slices.ContainsFunc(tries, func(t *try) bool { return !holds(t) })
	}
	if all(func(t *try) bool { return !c.isThisCluster(t.op.Target) }) {
		c.report(RecoveryDoesNoHarm, "%s of %s was for an operation on another cluster", w.Verb, w.Subject)
	}
	made, known := latest(earlier, w.Subject, creates)
	if _, isRecord := recordOf(w.Subject); isRecord && known && !creates(w) && !c.own(made) && all(func(t *try) bool { return exceedsRecovery(t, w, made) }) {
		c.report(RecoveryDoesNoHarm, "recovery's %s of %s touched another writer's revision", w.Verb, w.Subject)
	}
	claim, claimed := latest(earlier, w.Subject, func(w sandbox.Write) bool { return creates(w) || ownerField.Match(w.Body) })
	if owner := ownerField.FindSubmatch(claim.Body); claimed && owner != nil && w.Verb == "delete" && all(func(t *try) bool { return !actsFor(t, string(owner[1])) }) {
		c.report(RecoveryDoesNoHarm, "%s was deleted while it belonged to release %s", w.Subject, owner[1])
	}
}

// exceedsRecovery reports whether recovery was not allowed to write to a revision that somebody else created. It
// may write to a revision that predates the operation, unless it is only settling a dead owner's apply.
func exceedsRecovery(t *try, w, made sandbox.Write) bool {
	// A restored ledger has another id than the one that began the operation.
	if t.op.resumed.IsZero() || w.Time.Before(t.op.resumed) || byDecklog(made) && bytes.Contains(made.Body, []byte(t.op.id)) {
		return false
	}
	settling := t.Kind == events.StepApply && !byDecklog(made)
	return settling || made.Time.After(t.op.started)
}

// actsFor reports whether a try may delete a release's objects. An uninstall
// deletes the custom resources of those that follow it.
func actsFor(t *try, release string) bool {
	return t.Release.Name == release || uninstalls(t) && slices.ContainsFunc(t.op.Steps, func(s events.Step) bool {
		return s.Kind == events.StepUninstall && s.Release.Name == release
	})
}
