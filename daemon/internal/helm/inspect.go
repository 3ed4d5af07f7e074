package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/helm/report"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
)

// lookTimeout bounds a look at a release that nothing else depends on.
const lookTimeout = 15 * time.Second

// Unhealthy returns the objects of a release's newest revision that are not ready now, or whose pods are in trouble.
func (c *Client) Unhealthy(ctx context.Context, name events.Release) ([]health.Pending, error) {
	h, err := c.records.ReadSince(ctx, name, release.StatusDeployed)
	if err != nil || h.Latest() == nil {
		return nil, err
	}
	pending, err := c.unhealthy(ctx, h.Latest(), func(object.Document) bool { return false }, object.Listing{})
	if err != nil || len(pending) > 0 {
		err = cmp.Or(c.LearnOldSecrets(ctx), err)
	}
	return pending, err
}

// unhealthy looks at a revision's objects but those that it is to skip, and adds them to seen.
func (c *Client) unhealthy(ctx context.Context, r *history.Revision, skip func(object.Document) bool, seen object.Listing) ([]health.Pending, error) {
	if err := r.Objects().Err; err != nil {
		return nil, err
	}
	reader, documents := c.reader(), slices.DeleteFunc(r.Objects().Documents(), skip)
	names := make([]events.Object, len(documents))
	for i, d := range documents {
		names[i] = object.NameIn(reader, d.Unstructured, r.Namespace)
	}
	listing := reader.ListMany(ctx, names, manifest.Selector)
	found, errs := object.Map(names, func(o events.Object) (health.Subject, error) { return listing.Find(ctx, reader, o) })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	var subjects []health.Subject
	var absent []health.Pending
	for i, s := range found {
		if s.Seen != nil {
			subjects = append(subjects, s)
			seen[s.Object] = s
		} else if !health.Expires(documents[i].Unstructured) {
			absent = append(absent, health.Pending{Object: s.Object, Missing: "not found"})
		}
	}
	unhealthy, err := c.watches.Inspect(ctx, subjects)
	return slices.Concat(unhealthy, absent), err
}

// IsHealthy reports whether a release's newest revision is deployed, and its objects are ready now. The snapshot keeps those that it reads.
func (c *Client) IsHealthy(ctx context.Context, s *Snapshot) bool {
	s.seen, s.seenAt = object.Listing{}, time.Now()
	return s.Found.Deployed.Exists() && s.Found.Deployed == s.Found.Latest && c.condition(ctx, s.history.Latest(), s.seen) == reconcile.Ready
}

// condition takes one look at the objects of a revision, and adds them to seen. An error counts as not ready.
func (c *Client) condition(ctx context.Context, r *history.Revision, seen object.Listing) reconcile.Condition {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	switch pending, err := c.unhealthy(ctx, r, isInert, seen); {
	case err == nil && len(pending) == 0:
		return reconcile.Ready
	case slices.ContainsFunc(pending, health.Pending.Troubled):
		return reconcile.Troubled
	}
	return reconcile.NotReady
}

// isInert reports whether an object is ready as soon as it exists. A custom resource only looks so until it has a status.
func isInert(d object.Document) bool {
	missing, err := health.Ready(d.Unstructured)
	return missing == "" && err == nil && !object.IsCustom(object.NameOf(d.Unstructured))
}

// History tells apart the revisions of a release, and looks at the objects of the newest.
func (c *Client) History(ctx context.Context, name events.Release) (reconcile.History, error) {
	h, err := c.records.Read(ctx, name)
	if err != nil || h.Latest() == nil {
		return reconcile.History{}, err
	}
	found := reconcile.History{Deployed: h.Latest() == h.Deployed(), Condition: c.condition(ctx, h.Latest(), object.Listing{})}
	for _, r := range h.Revisions {
		inert := r.Objects().Err == nil && len(slices.DeleteFunc(r.Objects().Documents(), isInert)) == 0
		found.Revisions = append(found.Revisions, reconcile.StoredRevision{Revision: r.ID(), Content: h.ContentOf(r), Inert: inert, ByOthers: r.IsByOthers()})
	}
	return found, nil
}

// LearnSecrets tells the redactor the values and the Secret data of a release's revisions.
func (c *Client) LearnSecrets(ctx context.Context, name events.Release) error {
	_, err := c.records.Read(ctx, name)
	return err
}

// DeployedByOthers returns a release's deployed revision, or nil unless another tool wrote that. sensitive is as in [change.Task].
func (c *Client) DeployedByOthers(ctx context.Context, name events.Release, sensitive bool) (*reconcile.Found, error) {
	h, err := c.records.Read(ctx, name)
	if err != nil || h.Deployed() == nil || h.Deployed().Author() != "" {
		return nil, err
	}
	found := &reconcile.Found{Content: *report.Header(h.Deployed()), Time: h.Deployed().Info.LastDeployed.UTC().Time}
	found.Images = c.reporter(compare.Masker{}, sensitive).Images(h.Deployed())
	return found, nil
}

// RevisionImages is a revision in Helm's records, with its images as [events.RevisionImages] has them.
type RevisionImages struct {
	events.RevisionImages
	// Repeats is as in [events.Chart].
	Repeats  string
	Deployed bool
}

// Images returns the images of each of a release's revisions, oldest first. sensitive is as in [change.Task].
func (c *Client) Images(ctx context.Context, name events.Release, sensitive bool) (all []RevisionImages, _ error) {
	h, err := c.records.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	reporter := c.reporter(compare.Masker{}, sensitive)
	for _, r := range h.Revisions {
		all = append(all, RevisionImages{events.RevisionImages{Revision: r.ID(), Images: reporter.Images(r)}, r.Repeats(), r == h.Deployed()})
	}
	return all, nil
}

// OpenHooks is [hook.LookAtOpen] for a release.
func (c *Client) OpenHooks(ctx context.Context, name events.Release) ([]hook.Seen, error) {
	h, err := c.records.ReadSince(ctx, name, release.StatusDeployed)
	if err != nil {
		return nil, err
	}
	return hook.LookAtOpen(ctx, c.reader(), h)
}

// Remains reports whether a release still has any of the objects. Hooks do not count, since Helm's own uninstall leaves them.
func (c *Client) Remains(ctx context.Context, name events.Release, objects []events.Object) (bool, error) {
	planner := change.NewPlanner(c.reader(), change.Task{}, &history.History{Name: name}, nil)
	for _, o := range objects {
		if l, err := planner.Inspect(ctx, o); err != nil || l.Action == change.Delete && !l.Hook && !l.Terminating {
			return err == nil, err
		}
	}
	return false, nil
}

// DiffRevisions fills in how two revisions of a release differ, from Helm's records. Either may be zero, for a release that
// was not installed. It returns a sentence if Helm lacks one, and then fills in nothing. sensitive is as in [change.Task].
func (c *Client) DiffRevisions(ctx context.Context, into *diff.Release, from, to events.Revision, sensitive bool) (lost string, err error) {
	h, err := c.records.Read(ctx, into.Release)
	if err != nil {
		return "", err
	}
	for _, id := range []events.Revision{from, to} {
		if id.Exists() && !h.Holds(id) {
			return fmt.Sprintf("Helm no longer has revision %d", id.Number), nil
		}
	}
	c.reporter(compare.Masker{}, sensitive).Revisions(into, h.Numbered(from.Number), h.Numbered(to.Number))
	return "", nil
}

// Survey is [history.Store.Survey].
func (c *Client) Survey(ctx context.Context, releases []events.Release) (map[events.Release]history.Head, error) {
	return c.records.Survey(ctx, releases)
}
