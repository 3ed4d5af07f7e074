package guarantee

import (
	"slices"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/events"
)

func (c *checker) checkWriteAhead() {
	for i, w := range c.Writes {
		if !c.own(w) || isBookkeeping(w.Subject) {
			continue
		}
		release, isRecord := recordOf(w.Subject)
		switch tries := c.triesDuring(w); {
		case len(tries) == 0:
			c.report(WriteAhead, "%s of %s came when no step had been announced for it", w.Verb, w.Subject)
		case !creates(w):
		case isRecord && !listed(c.Writes[:i], release):
			c.report(WriteAhead, "%s was made before a package secret listed release %s", w.Subject, release)
		case !isRecord && !c.announced(w) && !slices.ContainsFunc(tries, uninstalls):
			c.report(WriteAhead, "%s was made before it was on record", w.Subject)
		}
	}
	for step, runs := range c.Runs {
		if tries := len(slices.DeleteFunc(slices.Clone(c.tries), func(t *try) bool { return t.ID != step })); runs > tries {
			c.report(WriteAhead, "the command of %s ran %d times, and was announced %d times", step, runs, tries)
		}
	}
}

// triesDuring returns the tries that a write may have been part of.
func (c *checker) triesDuring(w sandbox.Write) []*try {
	release, isRecord := recordOf(w.Subject)
	return c.open(w.Time, func(t *try) bool { return t.Release == release || !isRecord && t.Release != events.Release{} })
}

// uninstalls reports whether a try is an uninstall. The hooks of one may be on record only in Helm's revision.
func uninstalls(t *try) bool { return t.Kind == events.StepUninstall }

func (c *checker) announced(w sandbox.Write) bool {
	for e, p := range payloads[events.ObjectsAnnounced](c.Events) {
		if !e.Time.After(w.Time) && containsObject(p.Objects, w.Subject) {
			return true
		}
	}
	return false
}

// listed reports whether some package secret, as last written, has a release.
func listed(writes []sandbox.Write, release events.Release) bool {
	seen := map[sandbox.Subject]bool{}
	for _, w := range slices.Backward(writes) {
		if stored := sentRecord(w); stored != nil && !seen[w.Subject] {
			seen[w.Subject] = true
			if slices.Contains(stored.Package.Releases(), release) {
				return true
			}
		}
	}
	return false
}
