package helm

import (
	"cmp"
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
)

// contentOf names a stored revision's content by the UID of the first record that had it, which may
// have been trimmed since. Unlike a digest, that gives away nothing of the values.
func (h *history) contentOf(rel *release.Release) string {
	return cmp.Or(h.repeatedContent(h.payloadOf(rel)), repeatedRecord(rel.Labels, rel.Version), h.revision(rel).UID)
}

// repeatedContent returns the content of an earlier revision that has the same output or the same inputs, or "".
func (h *history) repeatedContent(p payload) string {
	for _, earlier := range h.revisions {
		if earlier.Version < p.Version && (sameContent(earlier, p.Release) || sameInputs(h.payloadOf(earlier), p)) {
			return h.contentOf(earlier)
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
