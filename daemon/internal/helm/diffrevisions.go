package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/events"
)

// DiffRevisions fills in how two revisions of a release differ, from Helm's records. Either may be
// zero, for a release that was not installed. It returns a sentence if Helm lacks one, and then fills in nothing.
func (c *Client) DiffRevisions(ctx context.Context, into *diff.Release, from, to events.Revision, masker compare.Masker) (lost string, err error) {
	h, err := c.history(ctx, into.Release)
	if err != nil {
		return "", err
	}
	c.learnHistory(h)
	var held [2]*release.Release
	for i, revision := range []events.Revision{from, to} {
		if revision.Exists() && !h.holds(revision) {
			return fmt.Sprintf("Helm no longer has revision %d", revision.Number), nil
		}
		held[i] = h.numbered(revision.Number)
	}
	for i, content := range []**events.Content{&into.Before, &into.After} {
		if held[i] != nil && (*content == nil || (*content).Images == nil) {
			*content = c.summarize(h, held[i], documents(held[i]))
		}
	}
	masker.BlindBefore, masker.BlindAfter = c.isBlind(h, held[0]), c.isBlind(h, held[1])
	into.Objects, into.Values, into.Unknown = nil, valueKeys(masker, held[0], held[1]), ""
	for _, pair := range c.changedObjects(held[0], held[1]) {
		o := diff.Object{Action: diff.ActionOf(pair.before != nil, pair.after != nil), Object: pair.Object}
		if o.Action == diff.Change || o.Action == diff.Add && !isCRD(o.Object) {
			o.Fields = masker.Fields(pair.before, pair.after, compare.Objects(pair.before, pair.after))
		}
		into.Objects = append(into.Objects, o)
	}
	return "", nil
}

// DiffRollback says what returning a release to the revision that a step names would change, and changes nothing.
// The fields are as Helm's records have them. Only the cluster can tell which of the added objects go, and which stay.
func (c *Client) DiffRollback(ctx context.Context, t Try, masker compare.Masker) (Diff, error) {
	h, err := c.history(ctx, t.Step.Release)
	if err != nil {
		return Diff{}, err
	}
	d := &differ{DiffOptions: DiffOptions{Masker: masker}}
	d.out.Action, d.out.Release.Release, d.out.Basis.Live = diff.Upgrade, t.Step.Release, map[events.Object]fields{}
	if _, err := c.DiffRevisions(ctx, &d.out.Release, t.Step.Expect, t.Step.To, masker); err != nil {
		return Diff{}, err
	}
	d.out.Objects = slices.DeleteFunc(d.out.Objects, func(o diff.Object) bool { return o.Action == diff.Delete })

	t.Warn = d.warn
	d.revision = c.newRevision(ctx, t.unrecorded(), h)
	if err := d.repeatTarget(); err != nil {
		return Diff{}, err
	}
	if _, err = d.readObjects(documents(d.next)); err == nil {
		err = d.describeLeftovers()
	}
	if err != nil {
		return Diff{}, errors.New(c.Redactor.Message(err.Error()))
	}
	return d.out, nil
}
