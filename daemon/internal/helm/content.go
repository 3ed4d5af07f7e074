package helm

import (
	"cmp"
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
)

// contentOf names a revision's content by the UID of the first record that had it, which may have been
// trimmed since. Unlike a digest, that gives away nothing of the values. It is empty for new content that is not stored yet.
func (h *history) contentOf(rel *release.Release) string {
	for _, first := range h.revisions {
		if first == rel || sameContent(first, rel) {
			return cmp.Or(repeatedRecord(first.Labels, first.Version), h.revision(first).UID)
		}
	}
	return ""
}

// History tells apart the revisions of a release, and looks at the objects of the newest.
func (c *Client) History(ctx context.Context, name events.Release) (reconcile.History, error) {
	h, err := c.history(ctx, name)
	if err != nil || h.latest() == nil {
		return reconcile.History{}, err
	}
	found := reconcile.History{Deployed: h.latest() == h.deployed(), Condition: c.condition(ctx, name, h)}
	for _, rel := range h.revisions {
		manifest, err := parse(rel.Manifest)
		inert := err == nil && !slices.ContainsFunc(manifest, func(d document) bool { return !isInert(d) })
		found.Revisions = append(found.Revisions, reconcile.StoredRevision{Revision: h.revision(rel), Content: h.contentOf(rel), Inert: inert})
	}
	return found, nil
}
