// Package render turns a chart into a revision: its values, objects, hooks and notes. Helm's engine
// runs the templates. It notes what each render depended on, so that a chart is rendered again only if one of those has moved.
package render

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Renderer renders the charts of one package for one cluster. It changes nothing there, and is safe for concurrent use.
type Renderer struct {
	clients      *cluster.Clients
	key          events.Key
	redactor     *redact.Redactor
	parser       *manifest.Parser
	capabilities capabilities
}

// New returns a renderer. It tells the redactor the secrets that it meets.
func New(clients *cluster.Clients, key events.Key, redactor *redact.Redactor, parser *manifest.Parser) *Renderer {
	return &Renderer{clients: clients, key: key, redactor: redactor, parser: parser}
}

// Request is what a render starts from.
type Request struct {
	// Chart is bound to Scope already. The scope also gives tokens their values.
	Chart spec.Chart
	Scope *scope.Scope
	// History is that of the chart's release.
	History *history.History
	// IsReady reports whether the objects of the history's newest revision are ready now.
	IsReady func() bool
	// IgnoreAgent keeps Zarf's agent from rewriting images.
	IgnoreAgent bool
	// Sensitive is set if the package has sensitive variables, or had them.
	Sensitive bool
	// NoLookups makes a template's lookups find nothing.
	NoLookups bool
	// ExtraAPIs are shown to the templates although the cluster does not serve them yet.
	ExtraAPIs []string
	// Ahead is set if other steps will run before the chart is applied.
	Ahead bool
	// ClockAhead is added to the time that the templates see, to find out what depends on it.
	ClockAhead time.Duration
}

// Rendered is a revision that is ready to be stored and applied.
type Rendered struct {
	Revision *history.Revision
	// Description is what its record will say once it has succeeded.
	Description string
	Provenance  events.Provenance
	// Namespaces are those that it needs, sorted by name, as they are to be created.
	Namespaces []*corev1.Namespace
	// Warnings are for whoever applies or previews it.
	Warnings []string
	// AsFirstInstall renders the same chart and values for a new release, whose lookups find nothing. It is nil for a rollback.
	AsFirstInstall func(context.Context) (*history.Revision, error)

	dependencies dependencies
}

// Render returns the revision that a chart makes. If earlier, which may be nil, is a render of the same chart
// and nothing that it depended on has moved, the result is a copy of that. A chart that loads and does not render is an [*Error].
func (r *Renderer) Render(ctx context.Context, req Request, earlier *Rendered) (*Rendered, error) {
	capabilities, err := r.currentCapabilities(ctx, req.ExtraAPIs)
	if err != nil {
		return nil, err
	}
	if earlier == nil || r.hasMoved(ctx, earlier.dependencies, req, capabilities) {
		if earlier, err = r.render(ctx, req, capabilities, earlier); err != nil {
			return nil, err
		}
	}
	rendered := *earlier
	next := earlier.Revision.Clone()
	next.Info.LastDeployed = helmtime.Now()
	if next.Is(release.StatusPendingInstall) {
		next.Info.FirstDeployed = next.Info.LastDeployed
	}
	next.Sensitive = locateSensitive(req, next, rendered.dependencies.lookups.secrets)
	rendered.Revision = next
	rendered.AsFirstInstall = func(ctx context.Context) (*history.Revision, error) {
		return r.firstInstall(ctx, req, next.Config, capabilities)
	}
	return &rendered, nil
}

func (r *Renderer) firstInstall(ctx context.Context, req Request, values spec.Values, capabilities *chartutil.Capabilities) (*history.Revision, error) {
	req.History = &history.History{Name: req.History.Name}
	req.Chart.Values = values
	req.NoLookups = true
	rendered, err := r.render(ctx, req, capabilities, nil)
	if err != nil {
		return nil, err
	}
	return rendered.Revision, nil
}

func (r *Renderer) render(ctx context.Context, req Request, capabilities *chartutil.Capabilities, earlier *Rendered) (*Rendered, error) {
	out := &Rendered{Provenance: req.Chart.Provenance, dependencies: dependenciesOf(req, capabilities)}
	if earlier != nil && !earlier.dependencies.hasExpired(req) {
		out.dependencies.postRendered = earlier.dependencies.postRendered
	}
	values := inherit(req, r.key, &out.dependencies)
	run, err := r.runTemplates(ctx, req, values.merged, capabilities, out.dependencies.lookups)
	if err != nil && len(values.inherited.Values) > 0 && run.loaded != nil {
		err = fmt.Errorf("%w (its values include those that another tool gave the release; --reset-values forgets them)", err)
	}
	if err == nil {
		err = r.complete(ctx, req, run, values, out)
	}
	switch {
	case err == nil:
		return out, nil
	case run.loaded == nil:
		return nil, err
	}
	readsCluster := func() bool { return readsCluster(run.loaded, req, capabilities) }
	return nil, &Error{err: err, chart: run.loaded, parser: r.parser, readsCluster: readsCluster}
}

// complete takes what the templates have rendered through the post-renderers and the checks, and fills in the rest of out.
func (r *Renderer) complete(ctx context.Context, req Request, run templateRun, values values, out *Rendered) error {
	rel, opts := run.release, req.Chart.Options
	given := inputs{Chart: run.digest, Values: rel.Config, IgnoreAgent: req.IgnoreAgent, ReuseValues: opts.ReuseValues, EnableDNS: opts.EnableDNS}
	if err := r.postRender(ctx, req, rel, &given, out); err != nil {
		return err
	}
	extras := history.Extras{Method: req.History.NextMethod(req.Chart.ServerSide), Inherited: values.inherited, Inputs: given.digest()}
	next := history.NewRevision(rel, extras, nil, r.parser)
	out.Revision = next
	out.Description = cmp.Or(opts.Description, "Upgrade complete")
	if next.Is(release.StatusPendingInstall) {
		out.Description = cmp.Or(opts.Description, "Install complete")
	}
	out.Warnings = values.warnings(req, next)
	return cmp.Or(next.Objects().Err, checkMoved(next, req.Chart.MovedFrom), values.checkForgotten(req.History, next))
}

// Rollback returns the revision that repeats an earlier one. It is to a rollback what a render is to an upgrade.
func (r *Renderer) Rollback(h *history.History, to events.Revision, opts spec.ChartOptions) (*Rendered, error) {
	if !h.Holds(to) {
		return nil, fmt.Errorf("revision %d of release %s no longer exists", to.Number, h.Name)
	}
	target, latest := h.Numbered(to.Number).Clone(), h.Latest()
	extras := history.Extras{
		Method: cmp.Or(target.Method, history.ClientSide), Sensitive: target.Sensitive, Inputs: target.Inputs, CRDs: latest.CRDs,
		Inherited: h.InheritedBy(target, r.key, opts.LabelObjects),
	}
	next := target.Release
	next.Version = latest.Version + 1
	next.Info = &release.Info{
		FirstDeployed: latest.Info.FirstDeployed, LastDeployed: helmtime.Now(), Notes: next.Info.Notes,
		Status: release.StatusPendingRollback, Description: fmt.Sprintf("Rollback to %d", to.Number),
	}
	revision := history.NewRevision(next, extras, nil, r.parser)
	return &Rendered{Revision: revision, Description: next.Info.Description}, revision.Objects().Err
}

// checkMoved refuses the objects and hooks that would stay in the namespace which an override has replaced.
func checkMoved(next *history.Revision, from string) error {
	if from == "" || from == next.Namespace {
		return nil
	}
	var errs []error
	for _, d := range next.WithHooks().Select(func(o events.Object) bool { return o.Namespace == from }) {
		errs = append(errs, fmt.Errorf("%s: %s %s names the namespace %s, and so would not move to %s; leave out its metadata.namespace",
			d.Source, d.GetKind(), cmp.Or(d.GetName(), d.GetGenerateName()), from, next.Namespace))
	}
	return object.JoinErrors(errs)
}

// locateSensitive finds the package's sensitive variables in a revision, and the data of the Secrets that its templates have looked up.
func locateSensitive(req Request, next *history.Revision, lookedUp []string) history.Places {
	secrets := slices.Concat(req.Scope.Secrets(), lookedUp)
	if !req.Sensitive && len(secrets) == 0 {
		return nil
	}
	var variables redact.Redactor
	variables.AddSecrets(secrets...)
	return variables.Locate(history.Text(next.Release))
}
