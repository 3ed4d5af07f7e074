package helm

import (
	"context"
	"errors"
	"io/fs"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Source is a chart as a deploy has it.
type Source struct {
	Chart spec.Chart
	// Scope gives the chart its variables and values, as far as they are known.
	Scope   *scope.Scope
	AirGap  AirGap
	Pending Pending
	// Notes, if set, is given the notes of a chart that is applied, unchanged or tried in a dry run.
	Notes func(events.Release, string)
	// Approve, if set, is shown the objects and hooks of a chart that is about to be applied. Its error fails the try.
	Approve func(events.Release, []*unstructured.Unstructured) error
}

// AirGap is how charts fit a cluster that `zarf init` has set up.
type AirGap struct {
	// IgnoreAgent keeps Zarf's agent from rewriting images.
	IgnoreAgent bool
	// NeedsAgent is set if the package's pods can get their images only by Zarf's agent.
	NeedsAgent bool
	// PullSecrets are put into each namespace of a chart, outside its release.
	PullSecrets []corev1.Secret
}

// Pending says what will have happened by a chart's turn that has not yet.
type Pending struct {
	// Steps is set if other steps come first, Commands if any is a command, and Outputs if one sets variables or values.
	Steps, Commands, Outputs bool
}

// Check renders a chart against the cluster, changes nothing, and returns what would keep it from being applied. A chart
// that may need what earlier steps will make only has to parse. The preview or the apply that follows reuses the render.
func (c *Client) Check(ctx context.Context, source Source, ahead Histories) (err error) {
	name := source.Chart.Release
	h := ahead[name]
	if h == nil {
		if h, err = c.records.ReadSince(ctx, name, release.StatusDeployed); err != nil {
			return c.masked(ctx, err)
		}
	}
	req := c.request(ctx, source, h)
	rendered, err := c.renderAhead(ctx, &req, source.Pending, c.checked.get(name))
	if rendered == nil {
		c.checked.Delete(name)
		c.charts.Add(c.reader(), name, nil)
		return c.masked(ctx, err)
	}
	if err := c.renderer.CheckOmitted(ctx, req, rendered.Revision); err != nil {
		return c.masked(ctx, err)
	}
	c.checked.Store(name, rendered)
	c.charts.Add(c.reader(), name, rendered.Revision)
	return nil
}

// CheckedImages lists the images that a release's chart rendered when it was checked, less those of its hooks.
func (c *Client) CheckedImages(name events.Release) []string {
	if rendered := c.checked.get(name); rendered != nil {
		return compare.Images(object.Bodies(rendered.Revision.Objects().Documents())...)
	}
	return nil
}

func (c *Client) request(ctx context.Context, source Source, h *history.History) render.Request {
	isReady := func() bool {
		ctx, cancel := context.WithTimeout(ctx, lookTimeout)
		defer cancel()
		unhealthy, err := c.unhealthy(ctx, h.Latest(), func(object.Document) bool { return false }, object.Listing{})
		return err != nil || len(unhealthy) == 0 // in doubt, its values stay
	}
	return render.Request{Chart: source.Chart, Scope: source.Scope, History: h, IsReady: isReady, IgnoreAgent: source.AirGap.IgnoreAgent, Ahead: source.Pending.Steps}
}

// renderAhead binds a request's chart and renders it before its turn. It returns nil and no error for
// a chart that fails in a way which the pending steps may cure. earlier is as in [render.Renderer.Render].
func (c *Client) renderAhead(ctx context.Context, req *render.Request, pending Pending, earlier *render.Rendered) (_ *render.Rendered, err error) {
	if req.Chart, err = req.Chart.Bound(req.Scope); err != nil {
		return nil, pending.ignoreCurable(err, pending.Outputs)
	}
	rendered, err := c.renderer.Render(ctx, *req, earlier)
	failure, loaded := errors.AsType[*render.Error](err)
	if !loaded || failure.IsSyntax() {
		return rendered, err
	}
	clusterChanges := pending.Steps || failure.ShipsCRDs()
	return nil, pending.ignoreCurable(err, pending.Outputs || clusterChanges && failure.ReadsCluster())
}

// ignoreCurable returns nil if an earlier step of this deploy may still fix err. That is so for any
// error of a chart that depends on those steps, and otherwise for a file that one of them may write.
func (p Pending) ignoreCurable(err error, dependent bool) error {
	incurable := errors.Is(err, scope.ErrNoBuiltin) || errors.Is(err, scope.ErrUnfilled)
	if !incurable && (dependent || p.Steps && errors.Is(err, fs.ErrNotExist)) {
		return nil
	}
	return err
}

// showNotes passes on the NOTES.txt of a chart's revision, with its secrets masked.
func (c *Client) showNotes(ctx context.Context, source Source, rendered *render.Rendered, revision *history.Revision) {
	if source.Notes == nil || revision.Info.Notes == "" {
		return
	}
	notes := revision.Info.Notes
	// A value under a harmless key may once have been a password.
	if quotesValues := c.redactor.Text(notes) != c.redactor.Secrets(notes); quotesValues || rendered.QuotesCluster() {
		notes = c.Quote(ctx, notes)
	}
	source.Notes(source.Chart.Release, c.redactor.Secrets(notes))
}
