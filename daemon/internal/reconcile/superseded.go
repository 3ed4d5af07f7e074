package reconcile

import (
	"fmt"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// ForeignRevision describes a release's newest revision if that is neither the
// expected one nor the operation's own, and returns "" otherwise.
func ForeignRevision(op *projector.Operation, release events.Release, expected, latest events.Revision, author string) string {
	if !latest.Exists() || latest == expected || author == op.ID {
		return ""
	}
	return madeSince(release, latest)
}

func madeSince(release events.Release, latest events.Revision) string {
	return fmt.Sprintf("another writer has made revision %d of release %s since", latest.Number, release)
}
