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

// repeatedContent returns the content of an earlier revision that is the same state, or "".
func (h *history) repeatedContent(p payload) string {
	for _, earlier := range h.revisions {
		if earlier.Version < p.Version && h.sameState(h.payloadOf(earlier), p) {
			return h.contentOf(earlier)
		}
	}
	return ""
}

// sameState reports whether a rollback from one revision to the other would undo nothing that anybody has changed.
func (h *history) sameState(a, b payload) bool {
	return slices.Equal(h.output(a.Release), h.output(b.Release)) || sameInputs(a, b) || h.onlyVersionDiffers(a, b)
}

// onlyVersionDiffers reports whether two revisions have the same inputs but for the chart's version, and show that
// only in their labels. It is for the charts whose output is never the same twice.
func (h *history) onlyVersionDiffers(a, b payload) bool {
	if a.Inputs == "" || a.Inputs != b.Inputs || !slices.Equal(imagesOf(a.Release), imagesOf(b.Release)) {
		return false
	}
	before, after := h.output(a.Release), h.output(b.Release)
	shows := func(was, is string) bool {
		return was != is && (before.mentionsMore(was, after) || after.mentionsMore(is, before))
	}
	was, is := versionsOf(a.Release), versionsOf(b.Release)
	return !shows(was.chart, is.chart) && !shows(was.app, is.app)
}

// output is [outputOf], which it calls once for each revision.
func (h *history) output(rel *release.Release) output {
	if h.outputs == nil {
		h.outputs = map[*release.Release]output{}
	}
	if _, known := h.outputs[rel]; !known {
		h.outputs[rel] = outputOf(rel)
	}
	return h.outputs[rel]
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
		found.Revisions = append(found.Revisions, reconcile.StoredRevision{
			Revision: h.revision(rel), Content: h.contentOf(rel), Inert: inert, ByOthers: deployedByOthers(rel),
		})
	}
	return found, nil
}
